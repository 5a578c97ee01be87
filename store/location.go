package store

import (
	"path"
	"regexp"
	"strings"
)

var uriRoot = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://[^/]*`)

// Cut separates a location's scheme and authority, empty for a local one, from
// its path.
func Cut(loc string) (root, filePath string) {
	if strings.HasPrefix(loc, "/") {
		return "", loc
	}
	root = uriRoot.FindString(loc)
	return root, loc[len(root):]
}

// IsLocal reports whether a resolved location is on this machine's file system.
// To learn what its store can do, use [TraitsOf].
func IsLocal(loc string) bool { return strings.HasPrefix(loc, "/") }

// Join is [path.Join] for locations.
func Join(loc string, names ...string) string {
	root, dir := Cut(loc)
	return root + path.Join(append([]string{"/", dir}, names...)...)
}

// Dir is [path.Dir] for locations.
func Dir(loc string) string { return Join(loc, "..") }

// Within reports whether loc is dir or lies below it, by their names alone.
func Within(loc, dir string) bool {
	return loc == dir || strings.HasPrefix(loc, strings.TrimSuffix(dir, "/")+"/")
}

// Hidden reports whether Hadoop leaves a file of this name out of its inputs.
func Hidden(name string) bool {
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
}
