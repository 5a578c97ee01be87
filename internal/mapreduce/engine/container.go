package engine

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"mrfs/internal/hadoop/xmlconf"
)

const (
	// containerBaseMB is for the JVM, mrfs and the user's commands, beside the shuffle's memory.
	containerBaseMB = 1024
	// virtualBaseMB is the same for the limit on virtual memory. The JVM reserves 1.6 GiB and mrfs 1.3.
	virtualBaseMB = 4096
	// These two are Hadoop's own, for a site that sets none.
	defaultLargestMB    = 8192
	defaultVirtualRatio = 2.1
	// The JVM only starts mrfs. Left alone, it reserves most of the container for its heap and
	// over a gigabyte more, all of which YARN counts against the limit on virtual memory.
	smallJVM = "-Xms16m -Xmx256m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m"
)

// siteSettings reads what the site has set for MapReduce and YARN.
func siteSettings() map[string]string {
	settings := map[string]string{}
	for _, dir := range xmlconf.Dirs() {
		for _, name := range []string{"yarn-site.xml", "mapred-site.xml"} {
			properties, _ := xmlconf.Read(filepath.Join(dir, name)) // Hadoop's client reports a broken file.
			for _, p := range properties {
				settings[p.Name] = strings.TrimSpace(p.Value)
			}
		}
		if len(settings) > 0 {
			break
		}
	}
	return settings
}

// containerSize returns the properties that fit a worker into its container. It asks
// for no less than the site would give, and for no more than the site allows.
func containerSize(site map[string]string, shuffleMemory int64) []string {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(site[name], 10, 64)
		return n
	}
	needed := containerBaseMB + shuffleMemory>>20
	if !strings.EqualFold(site["yarn.nodemanager.vmem-check-enabled"], "false") {
		ratio, _ := strconv.ParseFloat(site["yarn.nodemanager.vmem-pmem-ratio"], 64)
		needed = max(needed, int64(float64(virtualBaseMB+shuffleMemory>>20)/cmp.Or(ratio, defaultVirtualRatio)))
	}
	needed = min(needed, cmp.Or(number("yarn.scheduler.maximum-allocation-mb"), defaultLargestMB))
	return []string{
		"mapreduce.map.memory.mb=" + strconv.FormatInt(max(needed, number("mapreduce.map.memory.mb")), 10),
		// Of two options that size one thing, Java takes the last.
		"mapreduce.map.java.opts=" + cmp.Or(site["mapreduce.map.java.opts"], site["mapred.child.java.opts"]) + " " + smallJVM,
	}
}
