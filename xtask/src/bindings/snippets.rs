//! Extracts the code blocks of a guide, so that tests can compile and run them.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

/// The import lines of all the blocks, and the rest of each block.
fn extract_code_blocks(guide: &str, language: &str) -> Result<(String, Vec<String>)> {
    let (mut imports, mut bodies) = (BTreeSet::new(), Vec::new());
    for rest in guide.split(&format!("```{language}\n")).skip(1) {
        let block = rest.lines().take_while(|&line| line != "```");
        let (block_imports, body): (Vec<_>, Vec<_>) =
            block.partition(|line| line.starts_with("import "));
        imports.extend(block_imports);
        bodies.push(body.join("\n"));
    }
    ensure!(!bodies.is_empty(), "the guide must have at least one {language} code block; got 0");
    Ok((Vec::from_iter(imports).join("\n"), bodies))
}

/// Each block becomes an extension lambda of `Guide`, which defines the variables that it uses.
pub fn generate_kotlin(guide: &str) -> Result<String> {
    let (imports, bodies) = extract_code_blocks(guide, "kotlin")?;
    let lambdas: String = bodies.iter().map(|body| format!("{{\n{body}\n}},\n")).collect();
    Ok(format!(
        "package guide\n{imports}\nval snippets: List<suspend Guide.() -> Unit> = listOf(\n{lambdas})\n"
    ))
}

pub fn generate_swift(guide: &str) -> Result<String> {
    let (imports, bodies) = extract_code_blocks(guide, "swift")?;
    let closures: String =
        bodies.iter().map(|body| format!("{{ [self] in\n{body}\n}},\n")).collect();
    Ok(format!(
        "{imports}\nextension Guide {{\nvar snippets: [() async throws -> Void] {{ [\n{closures}] }}\n}}\n"
    ))
}
