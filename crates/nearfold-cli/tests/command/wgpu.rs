//! Maps on Vulkan, or on a Mac on Metal. Without an adapter, `NEARFOLD_REQUIRE_WGPU=1` makes the test fail.

use crate::{FEW, Folder, nearest};

const BACKEND: &str = if cfg!(target_os = "macos") { "metal" } else { "vulkan" };

fn adapter(folder: &Folder) -> Option<String> {
    let devices = String::from_utf8(folder.command("devices").output().unwrap().stdout).unwrap();
    let state = devices.lines().find_map(|line| line.strip_prefix(BACKEND)).unwrap().trim();
    let name = state.strip_prefix("available").map(|name| name.trim().replacen("GPU 0: ", "", 1));
    if name.is_none() {
        assert!(std::env::var_os("NEARFOLD_REQUIRE_WGPU").is_none_or(|value| value != "1"), "{state}");
        eprintln!("SKIPPED: {BACKEND} is {state}");
    }
    name
}

#[test]
fn maps_are_made_on_the_adapter_that_the_report_names() {
    let folder = Folder::new();
    let Some(adapter) = adapter(&folder) else { return };
    assert!(!adapter.contains("llvmpipe") || adapter.ends_with("a software adapter"), "{adapter}");
    for method in ["tsne --early-iterations 50 --iterations 100", "umap --epochs 100"] {
        let line = format!("{method} few.csv --labels digit");
        let messages =
            folder.run(&format!("{line} --backend {BACKEND} -o map.csv --report run.json --plot map.html"));
        let report = folder.json("run.json");
        assert_eq!([&report["backend"], &report["device"]], [BACKEND, &adapter]);
        assert!(messages.contains(&format!(" on {adapter}: ")), "{messages}");

        let map = folder.matrix("map.csv", Some("digit"));
        let digits = &map.labels.as_ref().unwrap().cells;
        let agreeing = (0..FEW).filter(|&row| digits[nearest(&map, row, 1)[0].1] == digits[row]).count();
        assert!(agreeing * 100 >= FEW * 95, "{method}: {agreeing}");
        // The CPU rounds otherwise, so the same bytes would mean that it did the work.
        folder.run(&format!("{line} -o cpu.csv"));
        assert_ne!(folder.text("map.csv"), folder.text("cpu.csv"));
    }
}
