//! The findings as CSV, with one row for each image and finding.

use std::collections::HashMap;

use words::{guard_cell, without_queries};

use crate::{Finding, Report, Status};

impl Report {
    pub fn to_findings_csv(&self) -> Vec<u8> {
        const IN_MEMORY: &str = "writing to memory succeeds";
        let mut sheet = csv::Writer::from_writer(Vec::new());
        sheet
            .write_record(["file", "check", "finding", "severity", "summary", "action"])
            .expect(IN_MEMORY);
        let mut write = |cells: [&str; 6]| {
            let cells = cells.map(|cell| guard_cell(&without_queries(cell)).into_owned());
            sheet.write_record(cells).expect(IN_MEMORY);
        };
        for check in &self.checks {
            let mut reasons: HashMap<_, _> =
                check.hints.iter().map(|(path, why)| (path, why)).collect();
            for Finding { id, severity, summary, action, paths, .. } in &check.findings {
                for path in paths {
                    let summary = reasons.remove(path).unwrap_or(summary);
                    write([path, check.name, id, Status::from(*severity).word(), summary, action]);
                }
            }
            for (path, reason) in check.hints.iter().filter(|hint| reasons.contains_key(&hint.0)) {
                write([path, check.name, "", "hint", reason, "Look at this image."]);
            }
        }
        sheet.into_inner().expect(IN_MEMORY)
    }
}
