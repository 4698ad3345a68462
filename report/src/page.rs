use maud::{DOCTYPE, Html, html};

use crate::Plot;

pub struct Page {
    title: String,
    parts: Vec<Html>,
}

impl Page {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), parts: Vec::new() }
    }

    pub fn heading(&mut self, text: &str) {
        self.parts.push(html! { h2 { (text) } });
    }

    pub fn paragraph(&mut self, text: &str) {
        self.parts.push(html! { p { (text) } });
    }

    pub fn table(
        &mut self,
        header: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.parts.push(table(header, rows));
    }

    /// Adds a table that shows only its caption until it is expanded.
    pub fn collapsed_table(
        &mut self,
        caption: &str,
        header: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.parts.push(html! { details { summary { (caption) } (table(header, rows)) } });
    }

    pub fn figure(&mut self, caption: &str, plot: Plot) {
        self.parts.push(
            html! { figure { figcaption { (caption) } (Html::from_already_escaped(plot.0)) } },
        );
    }

    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body { h1 { (self.title) } @for part in &self.parts { (part) } }
            }
        };
        page.into_string()
    }
}

fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> Html {
    html! {
        .table { table {
            tr { @for cell in header { th { (cell.as_ref()) } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        } }
    }
}
