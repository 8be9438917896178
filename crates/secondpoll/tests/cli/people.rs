//! Who is in a dataset, and where, when and by whom it was taken.

use serde_json::json;

use crate::scenes::{Camera, USUAL, photo};
use crate::*;

fn group<'a>(report: &'a Value, name: &str) -> &'a Value {
    values(report, "representation")["rows"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["group"] == name)
        .unwrap()
}

#[test]
fn gender_shades_has_its_intersections_and_is_flagged_against_a_population() {
    let sandbox = Sandbox::new();
    let people =
        [("x,female,V", 271), ("x,Male,Type 4", 318), ("x,Female,ii", 296), ("x,male,3", 385)];
    sandbox.manifest("faces.csv", "label,gender,fitzpatrick", &people);
    let line = "audit faces.csv --by gender,fitzpatrick --only representation";
    let even = sandbox.report(line);
    assert!(finding_ids(&even).is_empty());
    assert_near(&group(&even, "female/IV-VI")["share"], 271.0 / 1270.0);
    let forms = [
        "gender,fitzpatrick,share\nfemale,darker,35%\nmale,darker,35%\nfemale,lighter,15%\nmale,\
         lighter,15%\n",
        "Census\n\nGroup;Count\nfemale/IV-VI;70\nmale/IV-VI;70\nfemale/I-III;30\nmale/I-III;30\n",
    ];
    for form in forms {
        sandbox.write("census.csv", form);
        let stated = sandbox.report(&format!("{line} --population-shares census.csv"));
        assert_eq!(finding_ids(&stated), ["representation/short"]);
        assert_near(&group(&stated, "IV-VI")["expected"], 0.7);
        assert_eq!(
            (&group(&stated, "female/IV-VI")["flag"], &group(&stated, "Male/I-III")["flag"]),
            (&json!("short"), &Value::Null)
        );
    }
}

#[test]
fn people_are_counted_once_and_ages_fall_into_bands() {
    let sandbox = Sandbox::new();
    let rows: Vec<String> = (0..200)
        .map(|i| {
            format!(
                "{},{},{},p{i}",
                ["nurse", "pilot"][i % 2],
                ["f", "m"][(i % 2) ^ usize::from(i % 10 < 2)],
                20 + i % 40
            )
        })
        .collect();
    let lines: Vec<(&str, usize)> =
        rows.iter().map(|row| (&**row, if row.contains(",m,") { 5 } else { 1 })).collect();
    sandbox.manifest("staff.csv", "label,sex,age,person", &lines);
    let audit =
        |options: &str| sandbox.report(&format!("audit staff.csv --only representation {options}"));
    assert_near(&group(&audit("--by sex"), "f")["share"], 1.0 / 6.0);
    let people = audit("--by sex --subject person");
    assert_eq!(
        (number(&group(&people, "f")["share"]), finding_ids(&people)),
        (0.5, vec!["representation/leaning"])
    );
    let ages = audit("--by age --subject person");
    assert_eq!(
        (&group(&ages, "18-29")["n"], &group(&ages, "65+")["flag"]),
        (&json!(50), &json!("missing"))
    );
}

#[test]
fn countries_come_from_names_codes_and_coordinates_which_no_report_shows() {
    let sandbox = Sandbox::new();
    let rows = [
        ("a,a,NA,,", 100),
        ("a,b,namibia,,", 20),
        ("b,b,ITA,,", 50),
        ("b,b,,43.4674,11.8851", 70),
        ("b,b,Atlantis,,", 10),
    ];
    sandbox.manifest("places.csv", "label,prediction,country,latitude,longitude", &rows);
    let report = sandbox.report("audit places.csv --html page.html --by region");
    assert_eq!(values(&report, "geography")["countries"], json!({"IT": 120, "NA": 120}));
    assert_eq!(values(&report, "geography")["unrecognised"], json!(["Atlantis"]));
    assert_near(&values(&report, "geography")["located"], 0.96);
    assert!(
        finding_ids(&report).contains(&"geography/scarce")
            && group(&report, "Sub-Saharan Africa")["n"] == 120
    );
    let trusted = sandbox.report("trust places.csv --by country,income");
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();
    assert!(
        page.contains("<title>Italy: 50.0%")
            && !format!("{page}{report}{trusted}").contains("43.467")
    );
    let rows = values(&trusted, "groups")["rows"].as_array().unwrap();
    assert!(rows.iter().any(|row| row["group"] == "Namibia" && row["errors"] == 20));
    assert!(rows.iter().any(|row| row["group"] == "high income" && row["n"] == 120));

    let world =
        ["CN", "IN", "IN", "NG", "ET", "US", "DE", "BR", "ID", "EG"].map(|country| (country, 30));
    sandbox.manifest("world.csv", "country", &world);
    assert_eq!(sandbox.report("audit world.csv")["checks"]["geography"]["status"], "ok");
}

#[test]
fn a_class_of_one_season_and_a_dimming_camera_are_found() {
    let sandbox = Sandbox::new();
    let dated = |name: &str, date: fn(usize) -> String, fades: bool| {
        let (mut random, mut rows) = (learn::random(0, name), String::from("file,label,date\n"));
        for i in 0..240 {
            let camera = Camera { brightness: if fades && i >= 120 { 0.6 } else { 1.0 }, ..USUAL };
            sandbox.write(format!("{name}/{i}x.jpg"), photo(i % 2 == 1, camera, &mut random));
            rows += &format!("{name}/{i}x.jpg,c{},{}\n", i % 2, date(i));
        }
        sandbox.write(format!("{name}.csv"), rows);
        format!("audit {name}.csv --only chronology")
    };
    let clean = sandbox.report(&dated(
        "clean",
        |i| format!("{}-{:02}-15", 2020 + i / 120, 1 + i / 10 % 12),
        false,
    ));
    assert!(finding_ids(&clean).is_empty());
    assert_eq!(values(&clean, "chronology")["years"], json!({"2020": 120, "2021": 120}));
    let planted = sandbox.report(&dated(
        "planted",
        |i| format!("15/{}/{}", [1, 7][i % 2], 2020 + i / 120),
        true,
    ));
    assert_eq!(finding_ids(&planted), ["chronology/tied", "chronology/drift"]);
    assert_eq!(values(&planted, "chronology")["tied"][0]["period"], "December to February");

    let line = dated("open", |i| format!("0{}/02/2024", 1 + i % 9), false);
    sandbox.assert_refused(&line, "`01/02/2024` in the column `date` is ambiguous");
    let settled = sandbox.report(&format!("{line} --date-order dmy"));
    assert_eq!(values(&settled, "chronology")["seasons"], json!({"December to February": 240}));
}

#[test]
fn one_photographer_dominates_without_being_named() {
    let sandbox = Sandbox::new();
    let rows = [
        ("Ada Example,https://a.example/1,cat", 90),
        ("Ada Example,https://www.b.example/2,кошка", 90),
        ("Other,https://b.example/3,猫", 20),
    ];
    sandbox.manifest("web.csv", "author,url,query", &rows);
    let report = sandbox.report("audit web.csv --only sources");
    let sources = values(&report, "sources");
    assert_eq!(finding_ids(&report), ["sources/photographer"]);
    assert_near(&sources["rows"][0]["effective"], 1.0 / 0.82);
    assert_eq!(
        (&sources["rows"][1]["largest"], &sources["search_scripts"]),
        (&json!("b.example"), &json!({"Cyrillic": 1, "Han": 1, "Latin": 1}))
    );
    assert!(!report.to_string().contains("Ada"));
}

#[test]
fn no_check_shows_a_name_or_a_position() {
    let sandbox = Sandbox::new();
    let rows = [
        ("cat,Ada Example,\"48.85661, 2.35222\"", 60),
        ("dog,Bo Example,\"41.90278, 12.49636\"", 60),
    ];
    sandbox.manifest("pets.csv", "label,photographer,location", &rows);
    let report = sandbox.report("audit pets.csv");
    assert_eq!(values(&report, "geography")["countries"], json!({"FR": 60, "IT": 60}));
    assert!(
        report.to_string().contains("photographer=person 1")
            && !["Example", "48.85"].iter().any(|secret| report.to_string().contains(secret))
    );
}

#[test]
fn consent_is_counted_among_the_images_of_people() {
    let sandbox = Sandbox::new();
    let rows = [
        ("person,Yes,CC-BY", 30),
        ("person,No - withdrawn,CC-BY", 2),
        ("person,,CC-BY", 8),
        ("dog,,", 60),
    ];
    sandbox.manifest("park.csv", "label,consent,license", &rows);
    let report = sandbox.report("audit park.csv --only people");
    assert_eq!(finding_ids(&report), ["people/refused", "people/no-consent"]);
    assert_eq!(
        values(&report, "people")["consent"],
        json!({"given": 30, "refused": 2, "unknown": 8})
    );
    assert_eq!(values(&report, "people")["licensed"], 40);
    sandbox.table(
        "found.csv",
        "file,label,score",
        &[
            ("1.jpg,person,0.9", 2),
            ("2.jpg,face,0.6", 1),
            ("50.jpg,person,0.2", 1),
            ("51.jpg,dog,0.9", 1),
        ],
    );
    let detected = sandbox.report("audit park.csv --only people --people found.csv");
    assert_eq!(values(&detected, "people")["images"], 2);
    assert!(finding_ids(&detected).is_empty());
}
