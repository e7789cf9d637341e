//! A simulation's report as one file, drawn by the console's own modules.

use super::{File, SHARED};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const OWN: &[File] = files!["report.js"];
const PAGE: &str = include_str!("../../../console/src/report.html");

/// `data` has the fields that `report.js` names.
pub fn report_page(data: &Value) -> String {
    let of_kind = |suffix| SHARED.iter().chain(OWN).filter(move |(name, _)| name.ends_with(suffix));
    let styles: String = of_kind(".css").map(|&(_, text)| text).collect();
    // A module in a `data:` address has no folder, so its imports go through the import map.
    let inline = |(name, text): &File| {
        let text = text.replace("from \"./", "from \"allot/");
        let text = utf8_percent_encode(&text, NON_ALPHANUMERIC);
        (format!("allot/{name}"), format!("data:text/javascript,{text}"))
    };
    let imports: BTreeMap<_, _> = of_kind(".js").map(inline).collect();
    // With no `<` in it, no name can end the element that holds the data.
    let data = data.to_string().replace('<', "\\u003c");
    PAGE.replace("{styles}", &styles)
        .replace("{modules}", &json!({"imports": imports}).to_string())
        .replace("{data}", &data)
}
