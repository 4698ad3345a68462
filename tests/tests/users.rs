//! Several users of one library.

use tunewhen::personal::{Play, Rating};
use tunewhen::{Error, Library};
use tunewhen_tests::synthetic_library::*;
use tunewhen_tests::{create_track_id, get_sample_path};

fn add_history(library: &Library, word: &str) {
    let tracks = [1, 3, 5].map(create_track_id);
    library.teach(word, &tracks, true).unwrap();
    library.rate(&tracks, Some(Rating::Favourite)).unwrap();
    library.learn_playlist("a", word, &tracks).unwrap();
    library.record_play(&tracks[0], Play { context: Some(word), ..Play::now() }).unwrap();
    library.set_user_embedding(Some(&[0.1; 32])).unwrap();
    library.radio(&create_query(word)).unwrap().next_track().unwrap();
}

#[test]
fn users_share_tracks_and_not_history() {
    let fixture = SyntheticLibrary::new(40);
    let neutral = fixture.library.playlist(&create_query("sleep")).unwrap();
    add_history(&fixture.library.for_user(" Guest  Room").unwrap(), "attic");
    assert!(
        fixture.reopen().for_user("guest room").unwrap().playlist(&create_query("attic")).is_ok()
    );
    for library in [&fixture.library, &fixture.library.for_user("other").unwrap()] {
        assert_eq!(library.playlist(&create_query("sleep")).unwrap(), neutral);
        assert!(library.playlist(&create_query("attic")).is_err());
        assert!(
            library.export_profile().unwrap().is_empty()
                && library.resume_radio().unwrap().is_none()
        );
    }
    assert_eq!(fixture.library.list_users().unwrap(), ["guest room"]);
    assert!(matches!(fixture.library.for_user("  "), Err(Error::InvalidArgument(_))));
}

#[test]
fn erase_removes_every_trace_of_one_user_and_keeps_the_others() {
    let fixture = SyntheticLibrary::new(40);
    let (default, guest) = (&fixture.library, fixture.library.for_user("houseguest").unwrap());
    add_history(default, "attic");
    add_history(&guest, "heartbreak");
    let profile = default.export_profile().unwrap();
    guest.erase_profile(false).unwrap();
    for entry in std::fs::read_dir(fixture.directory.get_path("")).unwrap() {
        let text =
            String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap()).into_owned();
        assert!(!text.contains("houseguest") && !text.contains("heartbreak"));
    }
    assert_eq!(default.export_profile().unwrap(), profile);
    assert!(default.resume_radio().unwrap().is_some());

    add_history(&guest, "cellar");
    let profile = guest.export_profile().unwrap();
    default.erase_profile(false).unwrap();
    assert!(default.export_profile().unwrap().is_empty());
    assert_eq!(guest.export_profile().unwrap(), profile);
}

#[test]
fn new_user_inherits_nothing_from_an_erased_one() {
    let fixture = SyntheticLibrary::new(40);
    let [first, second] = ["first", "second"].map(|name| fixture.library.for_user(name).unwrap());
    record_plays(&first, [1, 3], 5, 30, false);
    first.playlist(&create_query("sleep")).unwrap();
    fixture.reopen().for_user("first").unwrap().erase_profile(false).unwrap();
    record_plays(&second, [0], 1, 30, false);
    for library in [first, second] {
        let picks = library.playlist(&create_query("sleep")).unwrap().picks;
        assert!(picks.iter().all(|pick| !pick.why.concat().contains("you played it")));
    }
}

#[test]
fn track_known_only_from_history_stays_while_any_user_has_played_it() {
    let (fixture, path) = (SyntheticLibrary::new(0), get_sample_path("floor"));
    let id = tunewhen::library::TrackId::Path(path.clone());
    let users = ["first", "second"].map(|name| fixture.library.for_user(name).unwrap());
    fixture.library.add_path_for_history(&path).unwrap();
    users.iter().for_each(|user| user.record_play(&id, Play::now()).unwrap());
    let erase_and_find = |user: Library| {
        user.erase_profile(false).unwrap();
        user.track(&id).unwrap().is_some()
    };
    assert_eq!(users.map(erase_and_find), [true, false]);
}

#[test]
fn only_the_default_user_can_erase_the_tracks() {
    let fixture = SyntheticLibrary::new(40);
    let guest = fixture.library.for_user("guest").unwrap();
    add_history(&guest, "attic");
    assert!(matches!(guest.erase_profile(true), Err(Error::InvalidArgument(_))));
    assert_eq!(guest.profile_summary().unwrap().plays, 1);
    fixture.library.erase_profile(true).unwrap();
    assert!(
        guest.profile_summary().unwrap() == Default::default()
            && guest.list_users().unwrap().is_empty()
    );
}
