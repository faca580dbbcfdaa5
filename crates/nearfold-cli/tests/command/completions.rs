//! `nearfold completions`.

use crate::Folder;

fn script(folder: &Folder, shell: &str) -> String {
    let output = folder.command(&format!("completions {shell}")).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{shell}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_shell_gets_the_commands_and_their_flags() {
    let folder = Folder::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = script(&folder, shell);
        for word in ["transform", "perplexity", "min-dist", "device-memory-limit"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
    folder.refuses("completions csh", 2, "possible values: bash");
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_choices() {
    let folder = Folder::new();
    folder.write("nearfold.bash", script(&folder, "bash"));
    // Calls the completing function as bash does: with the program, the last word and the one before it.
    let ask = r#"source ./nearfold.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _nearfold "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; printf %s "${COMPREPLY[*]}""#;
    for (line, expected) in [
        ("nearfold tr", "transform"),
        ("nearfold tsne --perp", "--perplexity"),
        ("nearfold umap --perp", ""),
        ("nearfold umap --metric co", "cosine correlation"),
    ] {
        let mut bash = std::process::Command::new("bash");
        let output =
            bash.args(["-c", ask, "bash"]).args(line.split(' ')).current_dir(&folder.0).output().unwrap();
        assert!(output.status.success(), "{line}");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected, "{line}");
    }
}
