package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"mrfs/internal/cli/job"
)

func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIR",
		Short:   "Write the man pages to a directory",
		Example: "  mrfs man ~/.local/share/man/man1",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return job.Usagef("give one directory, as in mrfs man man1")
			}
			if err := os.MkdirAll(args[0], 0o777); err != nil {
				return err
			}
			asMarkdown(cmd.Root())
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "mrfs " + release, Manual: "mrfs manual"}, args[0])
		},
	}
}

const manWidth = 72

var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "`", "")

// asMarkdown prepares help that was written for a terminal: cobra renders it as Markdown.
func asMarkdown(cmd *cobra.Command) {
	cmd.DisableAutoGenTag = true
	var long strings.Builder
	for line := range strings.Lines(cmd.Long) {
		if strings.HasPrefix(line, "  ") {
			long.WriteString("  " + line)
		} else {
			long.WriteString(escapeMarkdown.Replace(line))
		}
	}
	// The options as in --help: cobra's own list has neither groups nor the values' names.
	cmd.InitDefaultHelpFlag()
	cmd.Long = cmp.Or(long.String(), cmd.Short) + "\n\n# OPTIONS\n```\n" + groupedFlags(cmd, manWidth) + "```"
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	for _, sub := range cmd.Commands() {
		asMarkdown(sub)
	}
}
