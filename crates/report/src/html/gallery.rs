//! Rows of embedded images.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use words::printable;

use crate::Gallery;

pub(super) fn draw(gallery: &Gallery) -> Markup {
    html! {
        @for (title, tiles) in gallery.rows.iter().filter(|(_, tiles)| !tiles.is_empty()) {
            h4 { (printable(title)) }
            ul.gallery { @for tile in tiles {
                li {
                    @if let Some(jpeg) = &tile.jpeg {
                        img src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } alt=(printable(&tile.path));
                    }
                    @if tile.jpeg.is_some() && !tile.outlines.is_empty() {
                        svg.outlines viewBox={ "0 0 " (100.0 * tile.aspect) " 100" } aria-hidden="true" {
                            @for &[left, top, right, bottom] in &tile.outlines {
                                @let [left, right] = [left, right].map(|share| 100.0 * tile.aspect as f32 * share);
                                path d={ "M" (left) " " (100.0 * top) "H" (right) "V" (100.0 * bottom) "H" (left) "Z" } {}
                            }
                        }
                    }
                    @if !tile.caption.is_empty() { span { (printable(&tile.caption)) } }
                    small { @for part in tile.path.split_inclusive('/') { (printable(part)) wbr; } }
                }
            } }
        }
    }
}
