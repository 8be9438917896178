//! The findings as CSV, with one row for each image and finding.

use words::guard_cell;

use crate::{Report, Status};

impl Report {
    pub fn to_findings_csv(&self) -> Vec<u8> {
        const IN_MEMORY: &str = "writing to memory succeeds";
        let mut sheet = csv::Writer::from_writer(Vec::new());
        sheet
            .write_record(["file", "check", "finding", "severity", "summary", "action"])
            .expect(IN_MEMORY);
        for check in &self.checks {
            for finding in &check.findings {
                let severity = Status::from(finding.severity).word();
                for path in &finding.paths {
                    let cells = [
                        path,
                        check.name,
                        &finding.id,
                        severity,
                        &finding.summary,
                        &finding.action,
                    ];
                    sheet
                        .write_record(cells.map(|cell| guard_cell(cell).into_owned()))
                        .expect(IN_MEMORY);
                }
            }
        }
        sheet.into_inner().expect(IN_MEMORY)
    }
}
