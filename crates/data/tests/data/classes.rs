use secondpoll_data::{ClassMap, align_classes};

use super::*;

fn map(text: &str) -> Result<ClassMap> {
    let folder = folder_of(&[]);
    write(folder.path(), "map.txt", text);
    ClassMap::read(&folder.path().join("map.txt"))
}

fn aligned(map: &ClassMap, labels: [&[&str]; 2]) -> Vec<String> {
    let table = |labels: &[&str]| {
        format!(
            "file;label\n{}",
            labels.iter().map(|l| format!("{l}.jpg;{l}\n")).collect::<String>()
        )
    };
    let mut datasets = labels.map(|labels| read_file("list.csv", table(labels)).unwrap());
    align_classes(&mut datasets, map);
    assert_eq!(datasets[0].classes, datasets[1].classes);
    datasets[1].images.iter().map(|image| datasets[0].classes[image.labels[0]].clone()).collect()
}

#[test]
fn names_match_whatever_their_case_accents_or_zero_decimals() {
    let labels =
        [&["Mug", "caf\u{e9}", "3", "7"][..], &["MUG", "cafe\u{301}", "3.0", "3,0", "007"]];
    assert_eq!(aligned(&ClassMap::default(), labels), ["Mug", "caf\u{e9}", "3", "3", "007"]);
}

#[test]
fn a_map_joins_synonyms_in_any_usual_spelling_and_along_chains() {
    for text in [
        "lawn = grass\nturf = lawn",
        "# synonyms\r\nturf=lawn\r\n\r\nLawn = grass  # both\r\n",
        "lawn = turf = grass",
        "lawn,grass\nturf;grass\n;",
        "lawn\tgrass\n\"turf\": grass",
    ] {
        let labels = [&["grass"][..], &["LAWN", "turf", "sky"]];
        assert_eq!(aligned(&map(text).unwrap(), labels), ["grass", "grass", "sky"], "{text}");
    }
    assert!(map("a = b\nlawn grass").unwrap_err().to_string().contains("line 2"));
}
