//! XMLBIF, version 0.3.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::net_builder::NetBuilder;
use super::{ModelFile, Source};
use crate::{Cost, ReadError, entry};

type Cause = Box<dyn std::error::Error>;

pub(super) fn recognises(head: &str) -> bool {
    head.trim_start().starts_with('<')
}

/// A variable with its states, or a table with its parents.
#[derive(Default)]
struct Element {
    start: usize,
    name: String,
    list: Vec<String>,
    costs: Vec<Cost>,
}

#[derive(Default)]
struct Document {
    variables: Vec<Element>,
    tables: Vec<Element>,
    current: Element,
    /// The text since the last tag.
    text: String,
    depth: usize,
}

pub(super) fn read(source: Source) -> Result<ModelFile, ReadError> {
    let (path, mut net) = (source.path, NetBuilder::new(source.room()));
    let text = source.whole()?;
    let error = |at, cause| ReadError::at_byte(path, &text, at, cause);
    let (mut reader, mut document) = (Reader::from_str(&text), Document::default());
    document
        .parse(&mut reader)
        .map_err(|cause| error(reader.buffer_position() as usize, cause.to_string()))?;
    for Element { start, name, list, .. } in document.variables {
        net.declare(&name, list).map_err(|cause| error(start, cause))?;
    }
    for Element { start, name, list, costs } in document.tables {
        let added = net.family(&name, &list).and_then(|scope| net.add(scope, costs));
        added.map_err(|cause| error(start, cause))?;
    }
    net.finish().map_err(|cause| ReadError::in_file(path, cause))
}

impl Document {
    fn parse(&mut self, reader: &mut Reader<&[u8]>) -> Result<(), Cause> {
        reader.config_mut().expand_empty_elements = true;
        loop {
            let start = reader.buffer_position() as usize;
            match reader.read_event()? {
                Event::Start(tag) => self.open(&tag, start)?,
                Event::End(tag) => self.close(&tag.local_name().as_ref().to_ascii_uppercase())?,
                Event::Text(text) => self.text += &text,
                Event::CData(text) => self.text += &text,
                Event::GeneralRef(name) => self.text += &unescape(&format!("&{};", &*name))?,
                // It may be all that stands between two numbers.
                Event::Comment(_) => self.text.push(' '),
                Event::Eof if self.depth > 0 => {
                    return Err("the file ends inside an element".into());
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn open(&mut self, tag: &BytesStart, start: usize) -> Result<(), Cause> {
        let name = tag.local_name().as_ref().to_ascii_uppercase();
        if self.depth == 0 && name != "BIF" {
            return Err(format!("expected the BIF element of XMLBIF, found {name:?}").into());
        } else if matches!(&*name, "VARIABLE" | "DEFINITION" | "PROBABILITY") {
            self.current = Element { start, ..Element::default() };
        }
        for attribute in tag.attributes().filter(|_| name == "VARIABLE") {
            let attribute = attribute?;
            let value = attribute.value.to_lowercase();
            let is_type = attribute.key.as_ref().eq_ignore_ascii_case("type");
            if is_type && !matches!(&*value, "nature" | "chance" | "discrete") {
                return Err(format!("{value:?} variables are not supported").into());
            }
        }
        self.depth += 1;
        self.text.clear();
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<(), Cause> {
        let (current, text) = (&mut self.current, self.text.trim());
        match name {
            "NAME" | "FOR" => current.name = text.into(),
            "OUTCOME" | "VALUE" | "GIVEN" => current.list.push(text.into()),
            "TABLE" => {
                for word in text.split_ascii_whitespace() {
                    let found = || format!("expected {}, found {word:.40?}", entry::EXPECTED);
                    current.costs.push(entry::parse(word.as_bytes()).ok_or_else(found)?);
                }
            }
            "VARIABLE" => self.variables.push(std::mem::take(current)),
            "DEFINITION" | "PROBABILITY" => self.tables.push(std::mem::take(current)),
            _ => {}
        }
        self.depth = self.depth.saturating_sub(1);
        self.text.clear();
        Ok(())
    }
}
