//! The Android library without Gradle: compiled against Android 6, and run on this machine's JVM.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use super::{Fixtures, snippets};
use crate::setup;

const MAIN: &str = "android/tunewhen/src/main";
const GENERATED: &str = "android/tunewhen/generated/kotlin";
/// Pairs of a jar and the Debian package that installs it.
const JARS: [(&str, &str); 4] = [
    ("/usr/share/java/jna.jar", "libjna-java"),
    ("/usr/share/java/junit4.jar", "junit4"),
    ("/usr/share/java/hamcrest.jar", "libhamcrest-java"),
    ("/usr/share/java/gson.jar", "libgoogle-gson-java"),
];
/// Debian 11 is the last release to have it.
const ANDROID_JAR: (&str, &str) = (
    "https://deb.debian.org/debian/pool/main/a/android-framework-23/libandroid-23-java_6.0.1+r72-6_all.deb",
    "8af1b6df556971dda0a6da3536ea526a838e0c363afcdd454213d8bce94793e3",
);

pub struct Kotlin<'a> {
    shell: &'a Shell,
    conda_prefix: PathBuf,
    class_path: Vec<PathBuf>,
    work_directory: PathBuf,
}

impl<'a> Kotlin<'a> {
    pub fn new(shell: &'a Shell) -> Result<Self> {
        let conda_prefix =
            setup::ensure_conda_environment(shell, "kotlin", &["kotlin=2.3.20", "ktlint=1.8.0"])?;
        setup::ensure_programs(shell, &JARS)?;
        let bundled_jars =
            ["kotlin-stdlib", "kotlinx-coroutines-core-jvm", "kotlin-test", "kotlin-test-junit"];
        let bundled_jars =
            bundled_jars.map(|jar| conda_prefix.join(format!("libexec/kotlin/lib/{jar}.jar")));
        let class_path = bundled_jars.into_iter().chain(JARS.map(|(jar, _)| jar.into())).collect();
        Ok(Self {
            shell,
            conda_prefix,
            class_path,
            work_directory: setup::create_empty_directory(shell, "kotlin")?,
        })
    }

    /// This parses the Gradle scripts and the sample's Jetpack code too, which nothing here compiles.
    pub fn lint(&self) -> Result<()> {
        let jar = self.conda_prefix.join("libexec/ktlint/ktlint-cli-all.jar");
        let files = ["android/**/*.kt", "android/**/*.kts", "!**/generated/**", "!**/build/**"];
        Ok(self.create_command("java").arg("-jar").arg(jar).args(files).run()?)
    }

    pub fn test(&self, fixtures: &Fixtures) -> Result<()> {
        let guide = self.work_directory.join("Snippets.kt");
        self.shell.write_file(
            &guide,
            snippets::generate_kotlin(&self.shell.read_file("docs/android.md")?)?,
        )?;
        self.compile_for_android(&guide)?;
        let tests = self.list_files("android/jvm/test")?;
        let names = tests.iter().filter_map(|path| path.file_stem()?.to_str());
        let classes: Vec<_> = names
            .filter(|name| name.ends_with("Test"))
            .map(|name| format!("tunewhen.{name}"))
            .collect();
        let java = self.compile_for_jvm(["android/jvm/test".into(), guide], fixtures)?;
        Ok(java.arg("org.junit.runner.JUnitCore").args(classes).run()?)
    }

    pub fn bench(&self, fixtures: &Fixtures) -> Result<Cmd<'a>> {
        // The heap is small and pre-touched, so that any growth in resident memory is native.
        let heap = ["-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch"];
        Ok(self
            .compile_for_jvm(["android/jvm/bench".into()], fixtures)?
            .args(heap)
            .arg("tunewhen.BenchmarkKt"))
    }

    /// Compiles without the JDK, so that a call to an API that Android 6 lacks is an error.
    fn compile_for_android(&self, guide: &Path) -> Result<()> {
        let (shell, android) = (self.shell, self.ensure_android_jar()?);
        let class_path = env::join_paths(self.class_path.iter().chain([&android]))?;
        self.create_kotlinc_command("android")
            .args(["-no-jdk", "-Xlambdas=class", "-Xsam-conversions=class", "-classpath"])
            .arg(class_path)
            .args([GENERATED, &format!("{MAIN}/kotlin"), "android/jvm/Guide.kt"])
            .args(self.list_files("android/sample/src/main/kotlin/tunewhen/sample")?)
            .arg(guide)
            .run()?;
        setup::ensure_programs(shell, &[("aapt2", "aapt")])?;
        cmd!(shell, "aapt2 compile --dir {MAIN}/res -o")
            .arg(self.work_directory.join("resources.zip"))
            .run()?;
        for directory in [MAIN, "android/sample/src/main"] {
            let manifest = shell.read_file(format!("{directory}/AndroidManifest.xml"))?;
            ensure!(
                !manifest.contains("permission.INTERNET"),
                "{directory}/AndroidManifest.xml must not request the INTERNET permission"
            );
        }
        Ok(())
    }

    /// Compiles the library's portable part with `sources`, and returns a `java` command that has
    /// them on its class path.
    fn compile_for_jvm(
        &self,
        sources: impl IntoIterator<Item = PathBuf>,
        fixtures: &Fixtures,
    ) -> Result<Cmd<'a>> {
        let class_path =
            env::join_paths(self.class_path.iter().chain([&self.work_directory.join("jvm")]))?;
        self.shell.create_dir(self.work_directory.join("jvm"))?;
        self.create_kotlinc_command("jvm")
            .arg("-classpath")
            .arg(&class_path)
            .args([GENERATED, "android/jvm/Inputs.kt"])
            .args(self.list_files(&format!("{MAIN}/kotlin/tunewhen"))?)
            .args(sources)
            .run()?;
        let java = self
            .create_command("java")
            .args(["--enable-native-access=ALL-UNNAMED", "-cp"])
            .arg(class_path);
        Ok(fixtures.configure_environment(java))
    }

    /// Uses the same language version as the Gradle build.
    fn create_kotlinc_command(&self, output: &str) -> Cmd<'a> {
        let options =
            ["-Werror", "-no-stdlib", "-jvm-target", "1.8", "-language-version", "2.1", "-d"];
        self.create_command("kotlinc").args(options).arg(self.work_directory.join(output))
    }

    fn create_command(&self, name: &str) -> Cmd<'a> {
        let command = self.shell.cmd(self.conda_prefix.join("bin").join(name));
        command
            .env("JAVA_HOME", self.conda_prefix.join("lib/jvm"))
            .env("CONDA_PREFIX", &self.conda_prefix)
            .env("JAVA_OPTS", "-Xmx2g")
    }

    /// Lists the files in `directory`, without recursing.
    fn list_files(&self, directory: &str) -> Result<Vec<PathBuf>> {
        Ok(self.shell.read_dir(directory)?.into_iter().filter(|path| path.is_file()).collect())
    }

    fn ensure_android_jar(&self) -> Result<PathBuf> {
        let (shell, directory) = (self.shell, setup::get_cache_directory()?.join("android-23"));
        let jar = directory.join("usr/share/java/com.android.android-23.jar");
        if !jar.exists() {
            setup::ensure_program(shell, "curl")?;
            let ((url, checksum), package) = (ANDROID_JAR, self.work_directory.join("android.deb"));
            cmd!(shell, "curl --fail --silent --show-error --location -o {package} {url}").run()?;
            let actual = cmd!(shell, "sha256sum {package}").read()?;
            ensure!(
                actual.starts_with(checksum),
                "the SHA-256 of {url} must be {checksum}; got {actual}"
            );
            cmd!(shell, "dpkg-deb --extract {package} {directory}").run()?;
        }
        Ok(jar)
    }
}
