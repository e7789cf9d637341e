use allot_formats::units::*;
use allot_scheduler::Ppm;

#[test]
fn counts_are_exact_thousandths() {
    for (text, count) in [("2", 2000), ("0.5", 500), (".25", 250), ("500m", 500), ("1.001", 1001)] {
        assert_eq!(parse_amount("cpu", text), Ok(count), "{text}");
    }
    for text in ["", "-1", "0.0001", "0.5m", "1,5", "nan", "inf", "4Gi", "2M", "99999999999999999"]
    {
        assert!(parse_amount("cpu", text).is_err(), "{text}");
    }
}

#[test]
fn sizes_take_any_spelling_of_a_unit() {
    for text in ["4Gi", "4GiB", "4gib", " 4 GI ", "4096Mi", "4294967296"] {
        assert_eq!(parse_amount("memory", text), Ok(4 << 30), "{text}");
    }
    for (text, bytes) in [
        ("4G", 4_000_000_000),
        ("512 MB", 512_000_000),
        ("4.35G", 4_350_000_000),
        ("0", 0),
        ("4B", 4),
    ] {
        assert_eq!(parse_size(text), Ok(bytes), "{text}");
    }
    assert!(parse_size("4").unwrap_err().to_string().contains("write 4Gi"));
    for text in ["Gi", "-1Gi", "4 bananas", "5Pi", "9999999999999999999999999999Pi"] {
        assert!(parse_size(text).is_err(), "{text}");
    }
}

#[test]
fn durations() {
    for text in ["5400", "5400s", "90m", "1h30m", "1H 30M", "1.5h", "01:30:00", "90 minutes"] {
        assert_eq!(parse_duration(text), Ok(5_400_000), "{text}");
    }
    for text in ["1.5d", "1d12h", "1-12:00:00", "36h"] {
        assert_eq!(parse_duration(text), Ok(129_600_000), "{text}");
    }
    for text in ["", "-5s", "5s ago", "1mo", "1:30", "1,500s", "soon", "99999d", "1e99"] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
}

#[test]
fn proportions() {
    assert_eq!(parse_percent("12.5 %"), Ok(Ppm(125_000)));
    assert_eq!(parse_factor("1.66"), Ok(Ppm(1_660_000)));
    assert_eq!(parse_weight("0.5w"), Ok(Ppm(500_000)));
    assert!(["70", "0.7", "101%", "-1%"].iter().all(|text| parse_percent(text).is_err()));
    assert!(parse_factor("0").is_err());
}

#[test]
fn arrays() {
    let indexes = parse_array("7-20:2, 1,3").unwrap();
    let listed: Vec<_> = (0..).map_while(|at| indexes.nth(at)).collect();
    assert_eq!(listed, [1, 3, 7, 9, 11, 13, 15, 17, 19]);
    assert_eq!(Array(&indexes).to_string(), "1,3,7-19:2");
    for text in ["", "5-1", "1-5:0", "1-5,3", "a", "0-4294967295", "4294967296"] {
        assert!(parse_array(text).is_err(), "{text}");
    }
}

#[test]
fn printing() {
    assert_eq!(format_amount("cpu", 2500), "2.5");
    assert_eq!(format_amount("gpu", 50), "0.05");
    assert_eq!(
        [0, 1536, 4 << 30].map(|bytes| format_amount("memory", bytes)),
        ["0 B", "1.5 KiB", "4 GiB"]
    );
    assert_eq!(
        [0, 250, 1_500, 200_000, 3_600_000, 93_600_000].map(format_duration),
        ["0s", "250ms", "1.5s", "3m 20s", "1h", "1d 2h"]
    );
}

#[test]
fn exact_forms_read_back() {
    for value in (0..26).flat_map(|power| [3u64.pow(power), 1 << power, 1000 << power]).chain([0]) {
        assert_eq!(parse_duration(&exact_duration(value)), Ok(value));
        for resource in BUILT_IN_RESOURCES {
            assert_eq!(parse_amount(resource, &exact_amount(resource, value)), Ok(value));
        }
    }
}

#[test]
fn suggestions_are_close_or_absent() {
    assert_eq!(did_you_mean("Trian", ["dev", "train"]), Some("train"));
    assert_eq!(did_you_mean("batch", ["dev", "train"]), None);
}

#[test]
fn control_characters_are_escaped() {
    assert_eq!(printable("a\n\x1b[2J\u{202e}é"), r"a\n\u{1b}[2J\u{202e}é");
}
