# Sourced by the other scripts. `use_environment FOLDER EXTRAS` sets $bin to that virtual environment's
# programs, first making it if it is missing or pyproject.toml has changed.
use_environment() {
    bin="$root/$1/bin"
    if [ "$(cat "$root/$1/installed" 2>/dev/null)" != "$root$(cat "$root/pyproject.toml")" ]; then
        python3 "$root/scripts/make_environment.py" "$root/$1" "$2" >&2
    fi
}
