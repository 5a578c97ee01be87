package xmlconf

import (
	"os"
	"path/filepath"
)

// Dirs lists where a client's configuration may be. The first that holds any counts.
func Dirs() []string {
	if dir := os.Getenv("HADOOP_CONF_DIR"); dir != "" {
		return []string{dir}
	}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		return []string{filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf"), "/etc/hadoop/conf"}
	}
	return []string{"/etc/hadoop/conf"}
}
