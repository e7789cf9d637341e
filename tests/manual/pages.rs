//! Finds the code blocks and inline code of each page.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::path::Path;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct Example {
    pub page: String,
    pub line: usize,
    /// None for inline code.
    pub language: Option<String>,
    pub text: String,
    /// The heading above it, in a table.
    pub column: Option<String>,
    /// The last inline code before it, which is where a page names a file to save.
    pub caption: String,
}

pub fn examples() -> Vec<Example> {
    let entries = std::fs::read_dir(Path::new(REPOSITORY).join("docs")).unwrap();
    let names = entries.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let pages = names.filter(|name| name.ends_with(".md")).chain(["README.md".into()]);
    pages.flat_map(|page| parse(&page, &super::repository_file(&page))).collect()
}

pub fn blocks(page: &str, language: &str) -> Vec<Example> {
    let mut found = parse(page, &super::repository_file(page));
    found.retain(|example| example.language.as_deref() == Some(language));
    assert!(!found.is_empty(), "{page} has no {language}");
    found
}

pub fn parse(page: &str, markdown: &str) -> Vec<Example> {
    let mut found = Vec::new();
    let (mut headings, mut column, mut caption) = (Vec::new(), None::<usize>, String::new());
    let (mut text, mut language, mut in_head) = (String::new(), String::new(), false);
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        let example = |language, text: &str| Example {
            page: page.into(),
            line: markdown[..range.start].matches('\n').count() + 1,
            language,
            text: text.into(),
            column: column.and_then(|at| headings.get(at).cloned()),
            caption: caption.clone(),
        };
        match event {
            Event::Text(more) => text += &more,
            Event::Code(code) => {
                found.push(example(None, &code));
                caption = code.into_string();
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                text.clear();
                language = if let CodeBlockKind::Fenced(it) = kind { it.into() } else { "".into() };
            }
            Event::End(TagEnd::CodeBlock) => found.push(example(Some(language.clone()), &text)),
            Event::Start(Tag::TableHead) => (headings, in_head) = (Vec::new(), true),
            Event::Start(Tag::TableCell) => {
                text.clear();
                column = Some(column.map_or(0, |at| at + 1));
            }
            Event::End(TagEnd::TableCell) if in_head => headings.push(text.clone()),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => (column, in_head) = (None, false),
            _ => {}
        }
    }
    found
}

pub fn of_language(language: &str) -> impl Iterator<Item = Example> {
    examples().into_iter().filter(move |example| example.language.as_deref() == Some(language))
}
