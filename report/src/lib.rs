//! Self-contained HTML pages with tables and plots. All text is escaped.

mod page;
mod plots;

pub use page::Page;
pub use plots::{Bar, Plot, Scatter, Series};
