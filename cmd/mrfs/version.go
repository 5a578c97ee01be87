package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"mrfs/internal/cli/job"
)

// release is the version of this source tree. scripts/package.sh names its packages by it.
const release = "0.2.0"

func versionLine() string {
	revision := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = fmt.Sprintf("%.12s", setting.Value)
			}
		}
	}
	return fmt.Sprintf("%s (%s, %s, %s/%s)", release, cmp.Or(revision, "unknown commit"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  mrfs version",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return job.Usagef("version takes no arguments")
			}
			_, err := fmt.Println("mrfs", versionLine())
			return err
		},
	}
}
