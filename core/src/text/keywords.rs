use rust_stemmers::Algorithm::{self, English, French, German, Portuguese, Spanish};

pub(super) const LANGUAGES: [Algorithm; 5] = [English, French, German, Spanish, Portuguese];

/// Each context, with the words and phrases that name it in each of the languages. Accents are
/// left off, since titles lose theirs before they are compared.
#[rustfmt::skip]
pub const CONTEXT_KEYWORDS: [(&str, [&str; 5]); 15] = [
    ("car", ["car, drive, road, roadtrip", "voiture, conduire, sur la route, en route", "auto, autofahren, autofahrt, autobahn", "coche, conducir, manejar, carretera", "carro, dirigir, dirigindo, estrada"]),
    ("chill", ["chill, chillin, chillout", "tranquille", "chillen, abhangen", "tranqui", "de boa"]),
    ("club", ["club, nightclub", "boite de nuit", "klub, diskothek", "discoteca, antro", "boate"]),
    ("dance", ["dance", "danse, danser", "tanz, tanzen, tanzmusik", "baile, bailar, bailando", "danca, dancar"]),
    ("gym", ["gym, lifting", "muscu, musculation, salle de sport", "fitnessstudio, krafttraining", "gimnasio, pesas", "academia, ginasio, musculacao"]),
    ("happy", ["happy", "heureux, joyeux, bonheur, bonne humeur", "glucklich, frohlich, gute laune", "feliz, felices, alegre, alegria", "felicidade"]),
    ("night", ["night, midnight, nighttime", "nuit, minuit", "nacht, nachts", "noche, noches", "noite, noites, madrugada"]),
    ("party", ["party, pregame", "fete, soiree, teuf", "feier, feiern, partymusik, partyhits", "fiesta", "festa"]),
    ("relax", ["relax, calm", "detente, calme", "entspannung, entspannen, entspannt, ruhig", "relajar, relajante, relajacion, calma", "relaxar, relaxante, relaxamento"]),
    ("running", ["running, jogging", "courir, footing, course a pied", "laufen, joggen, laufmusik", "correr, trotar", "corrida"]),
    ("sad", ["sad, cry", "triste, tristesse, pleurer", "traurig, liebeskummer", "tristeza, llorar", "chorar, sofrencia"]),
    ("sleep", ["sleep, sleepy, bedtime", "dormir, sommeil, dodo", "schlaf, einschlafen, schlaflieder", "dormir, siesta", "dormir, ninar"]),
    ("summer", ["summer, summertime", "ete", "sommer, sommerhits", "verano", "verao"]),
    ("work", ["work", "travail, travailler, boulot", "arbeit, buro", "trabajo, trabajar, oficina", "trabalho, trabalhar, escritorio"]),
    ("workout", ["workout, work out, cardio, exercise", "sport, entrainement", "training, fitness", "entrenamiento, entrenar, ejercicio", "treino, treinar, malhar, exercicio"]),
];
