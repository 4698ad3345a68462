mod common;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Output};

use common::{create_command, decode_utf8, get_score, parse_records, run_command};
use serde_json::Value;
use tunewhen::Bundle;
use tunewhen_tests::{FixtureDirectory, get_sample_path};

fn run_with_input(arguments: &str, input: Vec<u8>) -> Output {
    let mut child = create_command(arguments, &[]).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    std::thread::spawn(move || pipe.write_all(&input));
    child.wait_with_output().unwrap()
}

#[test]
fn contrasting_samples_get_opposite_context_scores() {
    let output =
        run_command("tag --json", &[&get_sample_path("floor"), &get_sample_path("lullaby")]);
    let [floor, lullaby] = &parse_records(&output)[..] else { panic!("{output:?}") };
    for context in ["dance", "club", "running"] {
        assert!(
            get_score(floor, "contexts", context) > 0.6
                && get_score(lullaby, "contexts", context) < 0.5
        );
    }
    for context in ["sleep", "relax"] {
        assert!(
            get_score(lullaby, "contexts", context) > 0.6
                && get_score(floor, "contexts", context) < 0.5
        );
    }
    assert!(get_score(floor, "moods", "energetic") > get_score(lullaby, "moods", "energetic"));
    assert!(get_score(floor, "tags", "electronic") > 0.3);
}

#[test]
fn json_lists_every_label_and_adds_extras_on_request() {
    let plain = &parse_records(&run_command("tag --json", &[&get_sample_path("floor")]))[0];
    assert_eq!(plain["status"], "ok");
    assert_eq!(plain["duration_s"], 15.0);
    for (kind, count) in [("contexts", 15), ("moods", 121), ("tags", 50)] {
        let scores = plain[kind].as_object().unwrap();
        assert_eq!(scores.len(), count);
        assert!(scores.values().all(|score| (0.0..=1.0).contains(&score.as_f64().unwrap())));
    }
    assert!(plain["embedding"].is_null() && plain["timeline"].is_null());

    let full = &parse_records(&run_command(
        "tag --json --embedding --timeline",
        &[&get_sample_path("floor")],
    ))[0];
    assert_eq!(full["embedding"].as_array().unwrap().len(), 200);
    let timeline = full["timeline"].as_array().unwrap();
    assert_eq!((timeline.len(), timeline[1]["start_s"].as_f64()), (5, Some(2.992)));
}

#[test]
fn text_output_has_score_bars_moods_and_tags() {
    let output = run_command("tag", &[&get_sample_path("lullaby")]);
    let lines: Vec<&str> = decode_utf8(&output.stdout).lines().collect();
    assert!(lines[0].ends_with("lullaby.mp3 (0:15)"));
    for prefix in ["  sleep    ██████", "  moods    ", "  tags     "] {
        assert!(lines.iter().any(|line| line.starts_with(prefix)), "{lines:#?}");
    }
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn bad_files_get_one_line_each_and_the_rest_are_tagged_in_order() {
    let directory = FixtureDirectory::default();
    let paths = [
        directory.write_medley(),
        directory.get_path("missing.mp3"),
        directory.write("empty.mp3", ""),
        directory.write_truncated_copy(&get_sample_path("floor"), 0.3),
        directory.write("notes.mp3", "not music"),
        get_sample_path("lullaby"),
    ];
    let output =
        run_command("tag --json --threads 4", &paths.each_ref().map(|path| path.as_path()));
    assert_eq!(output.status.code(), Some(1));
    let records = parse_records(&output);
    let kinds =
        records.iter().map(|r| r["error"]["kind"].as_str().or(r["status"].as_str()).unwrap());
    assert_eq!(
        kinds.collect::<Vec<_>>(),
        ["ok", "not-found", "empty", "truncated", "unsupported", "ok"]
    );
    assert!(
        records.iter().zip(&paths).all(|(record, path)| record["path"] == path.to_str().unwrap())
    );
    assert_eq!(
        decode_utf8(&output.stderr).lines().filter(|line| line.starts_with("error: ")).count(),
        4
    );
    assert_eq!(decode_utf8(&output.stderr).lines().count(), 4);
}

#[test]
fn silent_and_too_short_files_are_not_errors() {
    let directory = FixtureDirectory::default();
    let silence = directory.encode("silence.mp3", &[], "-f lavfi -i anullsrc -t 50");
    let short_clip = directory.encode("scrap.mp3", &[&get_sample_path("floor")], "-t 1");
    let output = run_command("tag --json", &[&silence, &short_clip]);
    let [silence, short_clip] = &parse_records(&output)[..] else { panic!("{output:?}") };
    assert!(silence["status"] == "silent" && silence["contexts"].is_null());
    assert!(short_clip["status"] == "too-short" && output.status.success());
}

#[cfg(unix)]
#[test]
fn directories_are_searched_for_audio_in_name_order() {
    let directory = FixtureDirectory::default();
    let mp3_bytes = fs::read(get_sample_path("floor")).unwrap();
    for name in ["b/2.MP3", "b/1.mp3", "a.mp3", "b/._1.mp3", "b/cover.jpg"] {
        directory.write(name, &mp3_bytes);
    }
    std::os::unix::fs::symlink(directory.get_path(""), directory.get_path("b/loop")).unwrap();
    let output = run_command("tag --json", &[&directory.get_path("")]);
    let paths: Vec<Value> =
        parse_records(&output).iter().map(|record| record["path"].clone()).collect();
    assert_eq!(
        paths,
        ["a.mp3", "b/1.mp3", "b/2.MP3"].map(|n| directory.get_path(n).display().to_string())
    );
    assert!(output.status.success());
    assert_eq!(
        output.stdout,
        run_command("tag --json --threads 1", &[&directory.get_path("")]).stdout
    );

    let no_audio = run_command("tag", &[directory.write("c/notes.txt", "").parent().unwrap()]);
    assert!(
        decode_utf8(&no_audio.stderr).contains("no audio files")
            && no_audio.status.code() == Some(1)
    );
}

#[cfg(unix)]
#[test]
fn control_characters_in_file_names_are_escaped() {
    let directory = FixtureDirectory::default();
    let valid_path = directory.write("a\x1b[2J\n.mp3", fs::read(get_sample_path("floor")).unwrap());
    let output = run_command("tag", &[&valid_path, &directory.get_path("b\x1b[2J\n.mp3")]);
    for stream in [&output.stdout, &output.stderr] {
        assert!(decode_utf8(stream).contains(r"\u{1b}[2J\n.mp3") && !stream.contains(&0x1b));
    }
}

#[test]
fn standard_input_gives_the_result_of_the_file() {
    let directory = FixtureDirectory::default();
    let index_last = directory.encode("a.m4a", &[&directory.write_medley()], "-c:a alac");
    let piped = &parse_records(&run_with_input("tag --json -", fs::read(&index_last).unwrap()))[0];
    assert_eq!((piped["path"].as_str(), piped["status"].as_str()), (Some("-"), Some("ok")));
    assert_eq!(
        piped["contexts"],
        parse_records(&run_command("tag --json", &[&index_last]))[0]["contexts"]
    );
}

#[test]
fn model_option_uses_the_bundles_labels_and_reports_an_invalid_bundle() {
    let directory = FixtureDirectory::default();
    let mut bundle = Bundle::embedded().unwrap();
    bundle.manifest.contexts.names[0] = "commute".into();
    bundle.manifest.contexts.threshold = 0.99;
    let model = directory.write("model.twb", bundle.to_bytes().unwrap());
    let record =
        &parse_records(&run_command("tag --json --model", &[&model, &get_sample_path("floor")]))[0];
    assert!(record["contexts"]["commute"].is_number() && record["contexts"]["car"].is_null());
    assert!(
        decode_utf8(&run_command("tag --model", &[&model, &get_sample_path("floor")]).stdout)
            .contains("no clear context")
    );

    let output =
        run_command("tag --model", &[&get_sample_path("floor"), &get_sample_path("floor")]);
    assert!(decode_utf8(&output.stderr).contains("floor.mp3: invalid model bundle"));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn usage_error_exits_with_2() {
    for arguments in
        ["", "tag", "tag --threads 0 a.mp3", "listen --raw s16le:0:2", "bench --kernel abacus"]
    {
        assert_eq!(run_command(arguments, &[]).status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn broken_pipe_exits_with_0_and_no_diagnostic() {
    let floor = get_sample_path("floor");
    let mut child = create_command("tag --json", &[floor.as_path(); 200]).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn live_scores_of_raw_pcm_change_with_the_audio() {
    let directory = FixtureDirectory::default();
    let medley = directory.write_medley();
    for encoding in ["s16le", "s32le", "f32le"] {
        let pcm = directory.encode(encoding, &[&medley], &format!("-t 30 -ar 48000 -f {encoding}"));
        let arguments = format!("listen --json --raw {encoding}:48000:2");
        let results = parse_records(&run_with_input(&arguments, fs::read(pcm).unwrap()));
        assert_eq!(results.len(), 10);
        assert!(
            get_score(&results[4], "contexts", "dance")
                > get_score(&results[4], "contexts", "sleep")
        );
        assert!(
            get_score(&results[9], "contexts", "sleep")
                > get_score(&results[9], "contexts", "dance")
        );
    }
}

/// ALSA's `file` plugin exposes a named pipe as the default microphone.
#[cfg(target_os = "linux")]
#[test]
fn microphone_gives_the_result_of_the_same_pcm() {
    let directory = FixtureDirectory::default();
    let pcm =
        directory.encode("a.raw", &[&get_sample_path("floor")], "-t 8 -ar 48000 -ac 2 -f f32le");
    let (pcm, pipe) = (fs::read(pcm).unwrap(), directory.get_path("pipe"));
    let expected = run_with_input("listen --json --seconds 6 --raw f32le:48000:2", pcm.clone());
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let device = format!(
        "pcm.default {{ type file slave.pcm {{ type null }} file /dev/null infile {pipe:?} }}"
    );
    let config = directory.write("asound.conf", device);
    // The plugin has no clock, so the rate of writes to the pipe sets the capture rate.
    let mut pipe = fs::OpenOptions::new().read(true).write(true).open(pipe).unwrap();
    std::thread::spawn(move || {
        for chunk in pcm.chunks(1 << 15).cycle() {
            pipe.write_all(chunk).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(40));
        }
    });
    let actual =
        create_command("listen --json --seconds 6", &[]).env("ALSA_CONFIG_PATH", config).output();
    let actual = actual.unwrap();
    assert_eq!(parse_records(&actual).len(), 2, "{actual:?}");
    assert!(parse_records(&actual) == parse_records(&expected) && actual.status.success());
}

#[cfg(target_os = "linux")]
#[test]
fn missing_microphone_is_an_error() {
    let directory = FixtureDirectory::default();
    let output =
        create_command("listen", &[]).env("ALSA_CONFIG_PATH", directory.write("none", "")).output();
    let output = output.unwrap();
    assert!(decode_utf8(&output.stderr).contains("microphone"), "{output:?}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn bench_reports_each_stage() {
    let output = run_command(
        "bench --json --milliseconds 1 --kernel reference",
        &[&get_sample_path("floor")],
    );
    let report = &parse_records(&output)[0];
    assert_eq!(report["kernel"], "reference");
    let stages = report["stages"].as_array().unwrap().iter().map(|s| s["name"].as_str().unwrap());
    let expected = ["load", "front-end", "network", "scores", "live", "file-to-mels", "tag"];
    assert_eq!(stages.collect::<Vec<_>>(), expected);
    assert_eq!(report["track"], "15 s of mp3");
    assert_eq!(report["matches_reference"], true);
    assert_eq!(report["sustained"]["window_ms"].as_array().unwrap().len(), 20);
    let default_report =
        &parse_records(&run_command("bench --json --milliseconds 1 --name box", &[]))[0];
    assert_eq!(default_report["track"], "210 s of synthetic WAV");
    assert_eq!(default_report["device"]["name"], "box");
}
