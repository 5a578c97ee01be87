package testenv

import (
	"os"
	"testing"
)

// Python returns the path of an interpreter that has duckdb, pyarrow and fastavro.
// It may lie where only the user who runs the tests can reach it.
func Python(t testing.TB) string {
	t.Helper()
	python := os.Getenv("MRFS_PYTHON")
	if python == "" {
		Missing(t, "MRFS_PYTHON does not name a Python with duckdb, pyarrow and fastavro; scripts/test.sh installs one")
	}
	return python
}
