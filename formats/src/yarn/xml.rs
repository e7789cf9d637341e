//! Reads Hadoop's configuration format.

use crate::Error;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

const MAX_DEPTH: usize = 16;

/// One `<property>`.
#[derive(Default)]
pub(super) struct Definition {
    pub name: String,
    pub value: String,
    /// Later definitions do not replace a final one.
    pub is_final: bool,
    pub line: usize,
}

pub(super) fn definitions(xml: &str, file: &str) -> Result<Vec<Definition>, Error> {
    let xml = xml.trim_start_matches('\u{feff}');
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut document = Document::default();
    let (mut line, mut counted) = (1, 0);
    loop {
        let position = reader.buffer_position() as usize;
        let passed = xml.as_bytes().get(counted..position).unwrap_or_default();
        line += passed.iter().filter(|&&byte| byte == b'\n').count();
        counted = position;
        let refuse = |cause: String| Error::new(file, Some(line), cause);
        match reader.read_event().map_err(|cause| refuse(cause.to_string()))? {
            Event::Eof => {
                return match document.open.last() {
                    Some(element) => Err(refuse(format!("the file ends inside <{element}>"))),
                    None if document.definitions.is_empty() => {
                        Err(refuse("the file has no <property>".into()))
                    }
                    None => Ok(document.definitions),
                };
            }
            event => document.read(event, line).map_err(|cause| refuse(cause.to_string()))?,
        }
    }
}

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[derive(Default)]
struct Document {
    open: Vec<String>,
    /// Of the innermost open element.
    text: String,
    property: Definition,
    definitions: Vec<Definition>,
}

impl Document {
    fn read(&mut self, event: Event, line: usize) -> Outcome {
        match event {
            Event::Start(element) => self.enter(&element, line)?,
            Event::End(_) => self.leave(),
            Event::Text(text) => self.text += &text.xml10_content(),
            Event::CData(text) => self.text += &text.xml10_content(),
            // Only the predefined entities and character references are known, so none can grow.
            Event::GeneralRef(name) => self.text += &unescape(&format!("&{};", &*name))?,
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, element: &BytesStart, line: usize) -> Outcome {
        let name = element.local_name().as_ref().to_owned();
        if self.open.is_empty() && name != "configuration" {
            return Err(format!("expected <configuration>, found <{name}>").into());
        }
        if name == "include" {
            return Err("included files are not read; put their properties in this one".into());
        }
        if self.open.len() == MAX_DEPTH {
            return Err(format!("elements are nested more than {MAX_DEPTH} deep").into());
        }
        if name == "property" {
            self.property = Definition { line, ..Definition::default() };
            for attribute in element.attributes() {
                let attribute = attribute?;
                self.set(attribute.key.as_ref(), &unescape(&attribute.value)?);
            }
        }
        self.open.push(name);
        self.text.clear();
        Ok(())
    }

    fn leave(&mut self) {
        let text = std::mem::take(&mut self.text);
        match self.open.pop().as_deref() {
            Some("property") => self.definitions.push(std::mem::take(&mut self.property)),
            Some(field) => self.set(field, &text),
            None => {}
        }
    }

    fn set(&mut self, field: &str, text: &str) {
        match field {
            "name" => self.property.name = text.trim().into(),
            // Not trimmed: a leading space in an ACL means "no users".
            "value" => self.property.value = text.into(),
            "final" => self.property.is_final = text.trim() == "true",
            _ => {}
        }
    }
}
