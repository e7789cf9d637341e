//! Splits a script into its simple commands, without running any.

use std::iter::Peekable;
use std::str::Chars;

/// What a variable or a substitution is taken to give: a valid id, amount, name and path alike.
const EXPANDED: &str = "1";

type Words = Vec<String>;

pub fn simple_commands(script: &str) -> Vec<Words> {
    let script = script.replace("\\\n", " ").replace("$(command -v allot)", "allot");
    let mut splitter = Splitter { rest: script.chars().peekable(), found: Vec::new() };
    splitter.commands();
    splitter.found
}

struct Splitter<'a> {
    rest: Peekable<Chars<'a>>,
    found: Vec<Words>,
}

impl Splitter<'_> {
    /// Reads to the end, or to the bracket that closes a substitution.
    fn commands(&mut self) {
        let mut words = Words::new();
        while let Some(&next) = self.rest.peek() {
            if !" \t\n;|&()<>#".contains(next) {
                let word = self.word();
                let is_descriptor = word == "2" && self.rest.peek() == Some(&'>');
                words.extend((!is_descriptor).then_some(word));
                continue;
            }
            self.rest.next();
            match next {
                ' ' | '\t' => {}
                '#' => self.skip(|c| c != '\n'),
                '<' | '>' => {
                    self.skip(|c| "<>& ".contains(c));
                    self.word();
                }
                '(' => self.commands(),
                ')' => break,
                _ => self.found.push(std::mem::take(&mut words)),
            }
        }
        self.found.push(words);
    }

    fn word(&mut self) -> String {
        let (mut word, mut quote) = (String::new(), None);
        while let Some(c) = self.rest.next_if(|&c| quote.is_some() || !" \t\n;|&()<>".contains(c)) {
            match (quote, c) {
                (None, '\'' | '"') => quote = Some(c),
                (Some(open), _) if c == open => quote = None,
                (Some('\''), _) => word.push(c),
                (_, '\\') => word.extend(self.rest.next()),
                (_, '$') => {
                    if self.rest.next_if_eq(&'(').is_some() {
                        self.commands();
                    } else {
                        self.skip(|c| c.is_alphanumeric() || "_{}".contains(c));
                    }
                    word += EXPANDED;
                }
                _ => word.push(c),
            }
        }
        word
    }

    fn skip(&mut self, while_it: impl Fn(char) -> bool) {
        while self.rest.next_if(|&c| while_it(c)).is_some() {}
    }
}
