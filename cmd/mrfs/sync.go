package main

import (
	"github.com/spf13/cobra"

	"mrfs/internal/mount/control"
)

func syncCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sync MNT",
		Short: "Wait until every closed output file is in its store",
		Long:  "Wait until every closed output file is in its store, and report what failed.",
		Example: `  sort mnt/in/main/split-00000 > mnt/out/main/sorted
  mrfs sync mnt`,
		Args: oneMount,
		RunE: func(_ *cobra.Command, args []string) error { return control.Client{Say: say}.Sync(args[0]) },
	}
}
