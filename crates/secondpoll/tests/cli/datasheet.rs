//! A datasheet keeps its answers, invents none, and notices when the data moves on.

use crate::scenes::USUAL;
use crate::*;

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path("docs").join(name)).unwrap()
}

#[test]
fn answers_survive_and_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.photos("data", 60, USUAL);
    let first = sandbox.report("datasheet data --out docs");
    let (page, open) =
        (read(&sandbox, "DATASHEET.md"), length(&values(&first, "datasheet")["unanswered"]));
    assert_eq!((page.matches("\n## ").count(), page.matches("*Unanswered.*").count()), (9, open));
    assert!(
        page.contains("lying (30) and standing (30)")
            && !read(&sandbox, "croissant.json").contains("creator")
    );

    let answers = "<!-- secondpoll answers, format 1 -->\r\n## Purpose\r\nNote: <script> \
                   #1\r\n\r\n## license\r\nCC BY 4.0\r\n## bias-volunteer\r\nStaff only.\r\n## \
                   withdrawal\r\nSince May.\r\n";
    sandbox.write("docs/answers.md", answers);
    let second = sandbox.report("datasheet data --out docs");
    assert_eq!(length(&values(&second, "datasheet")["unanswered"]), open - 3);
    assert!(
        read(&sandbox, "answers.md").starts_with(answers)
            && read(&sandbox, "DATASHEET.md").contains(r"Note: \<script\> #1")
    );
    assert!(
        read(&sandbox, "README.md").contains("license: \"cc-by-4.0\"")
            && read(&sandbox, "AUDIT_CARD.md").contains("is withdrawn.** Since May.")
    );
    let mark = |name: &str| {
        values(&second, "datasheet")["biases"]
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["name"] == name)
            .unwrap()["mark"]
            .clone()
    };
    assert_eq!(
        ["offensive-label", "volunteer", "geographical"].map(mark),
        ["measured", "declared", "not assessable from images"]
    );

    sandbox.write("docs/answers.md", "## purpse\nA typo.\n");
    sandbox.assert_refused("datasheet data --out docs", "`purpse` is no question");
    sandbox.write("other/README.md", "mine");
    sandbox.assert_refused("datasheet data --out other", "--force");
    sandbox.assert_refused("datasheet data --out data/docs", "never written to");
}

#[test]
fn a_changed_image_or_label_fails_the_check_and_a_move_does_not() {
    let sandbox = Sandbox::new();
    sandbox.photos("old", 20, USUAL);
    sandbox.report("datasheet old --out docs --only duplicates");
    fs::rename(sandbox.path("old"), sandbox.path("data")).unwrap();
    let check = |data: &str| sandbox.run(&format!("datasheet {data} --out docs --check"));
    assert_eq!(check("data").status, 0);
    sandbox.write("map.txt", "lying = flat");
    assert!(check("data --map map.txt").out.contains("labels, boxes or splits differ"));
    fs::copy(sandbox.path("data/lying/0002.jpg"), sandbox.path("data/lying/0000.jpg")).unwrap();
    assert!(check("data").status == 1 && check("data").out.contains("image files differ"));
}

#[test]
fn shards_are_described_as_the_files_that_exist() {
    let sandbox = Sandbox::new();
    sandbox.photos("data", 20, USUAL);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("", sandbox.path("data")).unwrap();
    sandbox.write("packed.tar", archive.into_inner().unwrap());
    sandbox.report("datasheet packed.tar --out docs --only duplicates --licence 许可");
    let croissant: Value = serde_json::from_str(&read(&sandbox, "croissant.json")).unwrap();
    assert_eq!(croissant["conformsTo"][1], "http://mlcommons.org/croissant/RAI/1.0");
    let files = &croissant["distribution"][0];
    assert_eq!(
        [&files["includes"][0], &files["encodingFormat"][0]],
        ["*.tar", "application/x-tar"]
    );
    assert_eq!(croissant["recordSet"][0]["@id"], "classes");
    let card = read(&sandbox, "README.md");
    assert!(card.contains("license: \"other\"") && !card.contains("license_name"));
}
