use tunewhen::internal::Op;
use tunewhen::{Bundle, Kernel, Tagger};

fn get_error_message(mutate: impl FnOnce(&mut Bundle)) -> String {
    let mut bundle = Bundle::embedded().unwrap();
    mutate(&mut bundle);
    let error = Tagger::with_bundle(bundle, Kernel::best())
        .err()
        .expect("the invalid bundle should be rejected");
    assert_eq!(error.kind(), "model");
    error.to_string()
}

fn get_conv_error_message(mutate: impl FnOnce(&mut tunewhen::internal::Conv)) -> String {
    get_error_message(|bundle| match &mut bundle.weights.audio.nodes[1].op {
        Op::Conv(conv) => mutate(conv),
        _ => panic!("expected audio node 1 to be a convolution"),
    })
}

#[test]
fn default_bundle_is_small_and_round_trips() {
    let bytes = Bundle::embedded().unwrap().to_bytes().unwrap();
    assert!(bytes == tunewhen_models::DEFAULT_BUNDLE);
    assert!(bytes.len() <= 1_000_000);
}

#[test]
fn damaged_bundle_is_rejected_with_the_cause() {
    let valid_bytes = tunewhen_models::DEFAULT_BUNDLE;
    let flip_bit = |index: usize| {
        [&valid_bytes[..index], &[valid_bytes[index] ^ 2], &valid_bytes[index + 1..]].concat()
    };
    for (bytes, expected_message) in [
        (b"hello".to_vec(), "not a tunewhen bundle"),
        (flip_bit(8), "version 3"),
        (flip_bit(valid_bytes.len() / 2), "checksum"),
        (valid_bytes[..valid_bytes.len() - 1].to_vec(), "checksum"),
    ] {
        let error = Bundle::from_bytes(&bytes).unwrap_err().to_string();
        assert!(error.contains(expected_message), "{error}");
    }
}

#[test]
fn inconsistent_bundle_is_rejected_with_the_cause() {
    for (message, expected_message) in [
        (get_error_message(|b| b.manifest.front_end.mel.bands = 64), "audio graph"),
        (get_error_message(|b| b.manifest.front_end.mel.hop = 0), "hop"),
        (get_error_message(|b| b.manifest.excerpts = 0), "excerpts"),
        (get_error_message(|b| b.manifest.contexts.names.truncate(3)), "fusion graph"),
        (get_error_message(|b| b.weights.moods.weights.truncate(3)), "head"),
        (get_error_message(|b| b.weights.audio.nodes[0].inputs = vec![99]), "later value"),
        (get_error_message(|b| b.weights.audio.nodes[1].inputs = vec![0]), "type"),
        (get_conv_error_message(|conv| conv.weights[0] = 64), "beyond"),
        (get_conv_error_message(|conv| conv.weights.truncate(5)), "5 weights"),
        (get_conv_error_message(|conv| conv.pool = [0, 1]), "tensor"),
        (get_conv_error_message(|conv| conv.padding[0][0] = usize::MAX), "padding"),
        (get_conv_error_message(|conv| conv.residual = vec![(0, 1.0)]), "residual"),
    ] {
        assert!(message.contains(expected_message), "{message}");
    }
}

#[test]
fn bundle_over_a_resource_limit_is_rejected() {
    let mut bundle = Bundle::embedded().unwrap();
    let nodes = &mut bundle.weights.audio.nodes;
    nodes.resize(2_000, nodes[0].clone());
    assert_eq!(Bundle::from_bytes(&bundle.to_bytes().unwrap()).unwrap_err().kind(), "model");
    let message = get_error_message(|bundle| {
        (0..9).for_each(|_| _ = bundle.weights.audio.push(Op::Concat, &[0; 1_000]))
    });
    assert!(message.contains("too large"), "{message}");
    assert!(get_error_message(|b| b.manifest.front_end.window_frames = 1).contains("a window of"));
}

/// Libraries store these hashes of postcard bytes, so a change would discard every analysis.
#[test]
fn built_in_bundles_keep_their_audio_identities() {
    assert_eq!(Bundle::embedded().unwrap().audio_identity().unwrap(), 0xd0c8_4938_c783_8015);
    assert_eq!(Bundle::embedded_open().unwrap().audio_identity().unwrap(), 0x2209_42f4_13a8_f327);
}

#[test]
fn non_finite_value_is_rejected_with_its_part() {
    fn get_last_scale(graph: &mut Option<tunewhen::internal::Graph>) -> &mut f32 {
        match &mut graph.as_mut().unwrap().nodes.last_mut().unwrap().op {
            Op::Dense(dense) => &mut dense.epilogue.channels[0].post_scale,
            _ => panic!("expected a dense layer"),
        }
    }
    for value in [f32::NAN, f32::INFINITY] {
        for (message, part) in [
            (get_error_message(|b| b.weights.tags.weights[7] = value), "`tags`"),
            (get_error_message(|b| b.weights.moods.biases[0] = value), "`moods`"),
            (get_error_message(|b| *get_last_scale(&mut b.weights.fusion) = value), "`fusion`"),
            (
                get_error_message(|b| *get_last_scale(&mut b.weights.not_music) = value),
                "`not_music`",
            ),
            (
                get_error_message(|b| b.weights.item_map.as_mut().unwrap().fold_in.gram[0] = value),
                "`fold_in`",
            ),
            (get_error_message(|b| b.manifest.tags.threshold = value), "`threshold`"),
            (get_conv_error_message(|conv| conv.epilogue.channels[0].bias = value), "`audio`"),
        ] {
            assert!(message.contains(part) && message.contains("finite"), "{message}");
        }
    }
}

#[test]
fn weights_that_overflow_give_an_error_and_no_nan_score() {
    let mut bundle = Bundle::embedded().unwrap();
    bundle.weights.tags.weights[..2].copy_from_slice(&[f32::MAX, f32::MIN]);
    let tagger = Tagger::with_bundle(bundle, Kernel::best()).unwrap();
    assert_eq!(tagger.score(&[2.0; 200]).unwrap_err().kind(), "model");
}

#[test]
fn audio_identity_depends_on_the_embedding_space_and_not_the_heads() {
    let mut bundle = Bundle::embedded().unwrap();
    let identity = bundle.audio_identity().unwrap();
    bundle.weights.moods.biases[0] += 1.0;
    bundle.manifest.contexts.names[0] = "commute".into();
    assert_eq!(bundle.audio_identity().unwrap(), identity);
    bundle.manifest.front_end.level.reference_db = None;
    assert_ne!(bundle.audio_identity().unwrap(), identity);
}
