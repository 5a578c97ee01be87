package shell

import (
	"os"
	"slices"
	"strings"
)

// Environ is this process's environment, with text ordered as bytes so that sort,
// join and comm agree with the shuffle. LC_ALL would override that, so it becomes
// LANG, which keeps the rest of its meaning.
func Environ() []string {
	env := os.Environ()
	if all := os.Getenv("LC_ALL"); all != "" {
		env = slices.DeleteFunc(env, func(v string) bool { return strings.HasPrefix(v, "LC_") })
		env = append(env, "LANG="+all)
	}
	return append(env, "LC_COLLATE=C")
}
