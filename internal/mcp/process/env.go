package process

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// harmless are the variables that programs need to find their way, and that
// hold no credentials. Those for proxies can, and so are not among them.
var harmless = []string{
	"HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",

	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMDATA", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// IsHarmless reports whether a child inherits the variable.
func IsHarmless(name string) bool { return slices.Contains(harmless, strings.ToUpper(name)) }

func environment(own map[string]string) ([]string, error) {
	env := []string{} // A nil slice would mean all of this process's.
	for _, name := range harmless {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if before, _, found := strings.Cut(name, "="); found || name == "" {
			return nil, fmt.Errorf("the variable %q has a name that is empty or holds an equals sign; give the name and the value apart", before)
		}
		env = append(env, name+"="+own[name]) // Of two, exec takes the later.
	}
	return env, nil
}

// locate looks for a command on the child's own PATH, if it is given one: that
// is why people give it. exec knows only this process's.
func locate(command string, env map[string]string) string {
	if filepath.Base(command) != command {
		return command
	}
	for name, value := range env {
		if name != "PATH" && (runtime.GOOS != "windows" || !strings.EqualFold(name, "PATH")) {
			continue
		}
		for _, dir := range filepath.SplitList(value) {
			if path, err := exec.LookPath(filepath.Join(dir, command)); err == nil && filepath.IsAbs(path) {
				return path
			}
		}
	}
	return command
}
