//! Reading XML by tag, with faults named by line.

use std::path::Path;

use quick_xml::events::Event;
use roxmltree::{Document, Node, ParsingOptions};

use crate::{Error, Result, text};

/// The parser calls itself for each level, and would run out of stack.
const DEEPEST: usize = 128;

/// Reads a file in the encoding that the file declares.
pub(crate) fn read(path: &Path) -> Result<String> {
    let head = text::head(path);
    let declared = head.split_once("?>").and_then(|(declaration, _)| {
        declaration.split_once("encoding=")?.1.split(['"', '\'']).nth(1)
    });
    let encoding = declared.and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
    let encoding = encoding.map_or(encoding_rs::UTF_8, encoding_rs::Encoding::output_encoding);
    let mut content = text::read_as(path, encoding)?;
    // Some tools write empty lines before the declaration, which XML forbids.
    if content.trim_start().starts_with("<?xml") {
        content.drain(..content.len() - content.trim_start().len());
    }
    Ok(content)
}

pub(crate) fn parse<'a>(path: &Path, content: &'a str) -> Result<Document<'a>> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    if is_too_deep(content) {
        return Err(Error::new(
            path,
            format!("nests over {DEEPEST} tags; close them, or export it again"),
        ));
    }
    Document::parse_with_options(content, options).map_err(|error| {
        let line = match error {
            roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                content.lines().count() as u64
            }
            _ => error.pos().row.into(),
        };
        Error::at(path, line, format!("is not valid XML ({error}); mend it or export it again"))
    })
}

fn is_too_deep(content: &str) -> bool {
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(content), 0usize);
    while depth <= DEEPEST {
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
    true
}

pub(crate) fn children<'a, 'i>(
    node: Node<'a, 'i>,
    tag: &'static str,
) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| child.tag_name().name().eq_ignore_ascii_case(tag))
}

/// The text of a node's attribute or, failing that, of its child of this name.
pub(crate) fn value<'a>(node: Node<'a, '_>, name: &'static str) -> Option<&'a str> {
    let text = node.attribute(name).or_else(|| children(node, name).next()?.text())?;
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub(crate) fn number(node: Node, name: &'static str) -> Option<f64> {
    text::number(value(node, name)?)
}

pub(crate) fn numbers<const N: usize>(
    path: &Path,
    node: Node,
    names: [&'static str; N],
) -> Result<[f64; N]> {
    let mut numbers = [0.0; N];
    for (slot, name) in numbers.iter_mut().zip(names) {
        *slot =
            number(node, name).ok_or_else(|| lacks(path, node, &format!("number for `{name}`")))?;
    }
    Ok(numbers)
}

pub(crate) fn lacks(path: &Path, node: Node, what: &str) -> Error {
    let line = node.document().text_pos_at(node.range().start).row;
    Error::at(
        path,
        line.into(),
        format!("<{}> has no {what}; mend it or export it again", node.tag_name().name()),
    )
}
