//! `inspect`, and what a doubt about labels or splits holds back.
