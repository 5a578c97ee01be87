package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mrfs/internal/cli/job"
)

const helpWidth = 100

// groupFlagsInHelp lists flags by group, in the option table's order.
func groupFlagsInHelp(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	cobra.AddTemplateFunc("groupedFlags", func(cmd *cobra.Command) string { return groupedFlags(cmd, helpWidth) })
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(),
		"Flags:\n{{.LocalFlags.FlagUsages", "{{groupedFlags .", 1))
}

func groupedFlags(cmd *cobra.Command, width int) string {
	var titles []string
	groups := map[string]*pflag.FlagSet{}
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		title := "Flags"
		if group := flag.Annotations[job.GroupAnnotation]; group != nil {
			title = group[0] + " options"
		}
		if groups[title] == nil {
			titles, groups[title] = append(titles, title), &pflag.FlagSet{}
		}
		groups[title].AddFlag(flag)
	})
	var out strings.Builder
	for _, title := range titles {
		fmt.Fprintf(&out, "%s:\n%s\n", title, groups[title].FlagUsagesWrapped(width))
	}
	return out.String()
}
