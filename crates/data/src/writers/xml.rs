//! Pascal VOC and CVAT.

use std::path::Path;

use quick_xml::escape::escape;

use super::{Detail, Output};
use crate::readers::xml;
use crate::text::spelt;
use crate::{BoundingBox, Image, Result};

pub(super) fn voc(output: &Output) -> Result<()> {
    let stem = |place: &Path| place.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    for (image, place) in output.images() {
        let name = escape(place.file_name().unwrap_or_default().to_string_lossy());
        let content =
            match image.annotation.as_ref().filter(|_| output.detail == Detail::Everything) {
                Some(file) => renamed(output, image, file, &name)?,
                None => {
                    let object = |object: &BoundingBox| {
                        let [left, top, right, bottom] = object.rect.edges().map(f32::round);
                        format!(
                            "  <object><name>{}</name><difficult>{}</\
                             difficult><bndbox><xmin>{left}</xmin><ymin>{top}</\
                             ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>\n",
                            escape(output.class(object)),
                            u8::from(object.difficult)
                        )
                    };
                    let ([width, height], objects) = (
                        image.space.extent().unwrap_or_default(),
                        image.boxes.iter().map(object).collect::<String>(),
                    );
                    format!(
                        "<annotation>\n  <filename>{name}</filename>\n  \
                         <size><width>{width}</width><height>{height}</height><depth>3</depth></\
                         size>\n{objects}</annotation>\n"
                    )
                }
            };
        output.save(format!("Annotations/{}.xml", stem(place)), content)?;
    }
    for (split, members) in output.splits().into_iter().filter(|(split, _)| !split.is_empty()) {
        let stems: String = members.iter().map(|&(_, place)| stem(place) + "\n").collect();
        output.save(format!("ImageSets/Main/{split}.txt"), stems)?;
    }
    Ok(())
}

/// The file as it is, but for the names of its image and classes. It becomes UTF-8.
fn renamed(output: &Output, image: &Image, file: &Path, name: &str) -> Result<String> {
    let content = xml::read(file)?;
    let document = xml::parse(file, &content)?;
    let root = document.root_element();
    let names =
        xml::children(root, "object").filter_map(|object| xml::children(object, "name").next());
    let names = names.zip(&image.boxes).map(|(node, object)| {
        (node.range(), format!("<name>{}</name>", escape(output.class(object))))
    });
    let mut changes: Vec<_> = xml::children(root, "filename")
        .map(|node| (node.range(), format!("<filename>{name}</filename>")))
        .chain(names)
        .collect();
    changes.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut renamed = content.clone();
    changes.into_iter().for_each(|(range, text)| renamed.replace_range(range, &text));
    Ok(renamed.split_off(root.range().start))
}

pub(super) fn cvat(output: &Output) -> Result<()> {
    let labels: String = output
        .dataset
        .classes
        .iter()
        .map(|name| format!("<label><name>{}</name></label>", escape(name)))
        .collect();
    let mut content = format!(
        "<annotations>\n  <version>1.1</version>\n  \
         <meta><project><labels>{labels}</labels></project></meta>\n"
    );
    for (id, (image, place)) in output.images().enumerate() {
        let split = super::layout::split_name(image);
        let name = spelt(place.strip_prefix(Path::new("images").join(&split)).unwrap_or(place));
        let ([width, height], subset) = (
            image.space.extent().unwrap_or_default(),
            if split.is_empty() { "default" } else { &split },
        );
        content += &format!(
            "  <image id=\"{id}\" name=\"{}\" subset=\"{}\" width=\"{width}\" \
             height=\"{height}\">\n",
            escape(name),
            escape(subset)
        );
        for object in &image.boxes {
            let [left, top, right, bottom] = object.rect.edges();
            content += &format!(
                "    <box label=\"{}\" occluded=\"0\" xtl=\"{left}\" ytl=\"{top}\" \
                 xbr=\"{right}\" ybr=\"{bottom}\"/>\n",
                escape(output.class(object))
            );
        }
        content.extend(output.tags(image).map(|class| {
            format!("    <tag label=\"{}\"/>\n", escape(&output.dataset.classes[class]))
        }));
        content += "  </image>\n";
    }
    output.save("annotations.xml", content + "</annotations>\n")
}
