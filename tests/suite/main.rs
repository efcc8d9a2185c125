//! Every integration test, built as one binary so that the crate is linked once.
