package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mrfs/internal/cli/job"
)

const helpWidth = 100

// commonFlags is the annotation that lists the flags with which a command's help opens.
const commonFlags = "common flags"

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
	add := func(title string, flag *pflag.Flag) {
		if groups[title] == nil {
			titles, groups[title] = append(titles, title), &pflag.FlagSet{}
		}
		groups[title].AddFlag(flag)
	}
	common := strings.Fields(cmd.Annotations[commonFlags])
	for _, name := range common {
		add("What most jobs need", cmd.Flags().Lookup(name))
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch group := flag.Annotations[job.GroupAnnotation]; {
		case slices.Contains(common, flag.Name):
		case group != nil:
			add(group[0]+" options", flag)
		default:
			add("Flags", flag)
		}
	})
	var out strings.Builder
	for _, title := range titles {
		fmt.Fprintf(&out, "%s:\n%s\n", title, groups[title].FlagUsagesWrapped(width))
	}
	return out.String()
}
