package runner

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// whatChanged words the first difference between a saved job and this one.
func whatChanged(saved, now state) string {
	const vague = "the commands or options have changed"
	if saved.Commands == nil { // Version 1 did not store them.
		return vague
	}
	for i, was := range saved.Commands {
		if i < len(now.Commands) && was.Role == now.Commands[i].Role && was.Script != now.Commands[i].Script {
			return fmt.Sprintf("the %s has changed, from %q", was.Role, was.Script)
		}
	}
	for i := range min(len(saved.Plan.Inputs), len(now.Plan.Inputs)) {
		was, is := saved.Plan.Inputs[i], now.Plan.Inputs[i]
		if len(was.Files) != len(is.Files) {
			return fmt.Sprintf("input %s has %s, and had %d", is.Name, count(len(is.Files), "file"), len(was.Files))
		}
		before, after := was.Input, is.Input
		before.Paths, before.Workers = after.Paths, after.Workers
		if key := changedField(reflect.ValueOf(before), reflect.ValueOf(after)); key != "" {
			return fmt.Sprintf("the options have changed (%s, of input %s)", key, is.Name)
		}
	}
	return "the options have changed"
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// changedField names the first field in which two structs differ, as options are spelled.
func changedField(a, b reflect.Value) string {
	for field, value := range a.Fields() {
		other := b.FieldByIndex(field.Index)
		switch {
		case !field.IsExported() || field.Tag.Get("identity") == "-" || reflect.DeepEqual(value.Interface(), other.Interface()):
		case value.Kind() != reflect.Struct:
			return strings.ToLower(wordStart.ReplaceAllString(field.Name, "$1-$2"))
		default:
			if key := changedField(value, other); key != "" {
				return key
			}
		}
	}
	return ""
}

// A command is one of a job's, with the words for its part in it.
type command struct{ Role, Script string }

func (j MapReduce) commands() (all []command) {
	for _, in := range j.Plan.Inputs {
		role := "mapper"
		if len(j.Plan.Inputs) > 1 {
			role += " of input " + in.Name
		}
		all = append(all, command{role, j.Mappers[in.Name]})
	}
	return append(all, command{"combiner", j.Shuffle.Combiner}, command{"reducer", j.Shuffle.Reduce})
}
