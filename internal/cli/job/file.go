package job

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mrfs/outputs"
	"mrfs/split"
)

const (
	// fileVersion is the job file's format, and what one without a version has.
	fileVersion = 1
	maxFileSize = 16 << 20
)

func readFile(name string) (spec, error) {
	file, err := os.Open(name)
	if err != nil {
		return spec{}, fmt.Errorf("job file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxFileSize+1))
	if err != nil {
		return spec{}, fmt.Errorf("job file: %w", err)
	}
	if len(data) > maxFileSize {
		return spec{}, fmt.Errorf("%s is too large for a job file; data goes to -i, not -f", name)
	}
	s, err := parseFile(data)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return s, fmt.Errorf("%s: line %d: %w", name, line, err)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

type table = map[string]any

func parseFile(data []byte) (spec, error) {
	var s spec
	var top table
	if err := toml.Unmarshal(data, &top); err != nil {
		return s, err
	}
	if err := checkVersion(top["version"]); err != nil {
		return s, err
	}
	err := eachSection(data, top, "in", func(name string, section table) error {
		globs, err := texts("paths", section["paths"], true)
		s.addPaths(name)
		for _, glob := range globs {
			s.addPaths(name, split.Path{Glob: glob})
		}
		return cmp.Or(err, s.addSettings(name, section, Inputs, "paths"))
	})
	if err != nil {
		return s, err
	}
	err = eachSection(data, top, "out", func(name string, section table) error {
		dir, _ := section["dir"].(string)
		s.outputs = append(s.outputs, outputs.Output{Name: name, Dir: dir})
		return s.addSettings(name, section, Outputs, "dir")
	})
	if err != nil {
		return s, err
	}
	return s, s.addSettings("", top, "", "version", "in", "out")
}

// checkVersion takes a number in quotes, as every other key does.
func checkVersion(version any) error {
	if version == nil {
		return nil
	}
	switch n, err := strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(version)), 64); {
	case err == nil && n == fileVersion:
		return nil
	case err == nil && n > fileVersion:
		return fmt.Errorf("version is %v, and this mrfs reads version %d; upgrade it", version, fileVersion)
	}
	return fmt.Errorf("%q is no version of the job file; write version = %d", fmt.Sprint(version), fileVersion)
}

// eachSection visits the tables [kind.NAME] in the order written.
func eachSection(data []byte, top table, kind string, visit func(name string, section table) error) error {
	sections, ok := top[kind].(table)
	if !ok && top[kind] != nil {
		return fmt.Errorf("%s must hold tables, as in [%s.%s]", kind, kind, Main)
	}
	written := writtenKeys(data)
	names := slices.SortedFunc(maps.Keys(sections), func(a, b string) int {
		return slices.Index(written, [2]string{kind, a}) - slices.Index(written, [2]string{kind, b})
	})
	for _, name := range names {
		section, ok := sections[name].(table)
		if !ok || !nameSyntax.MatchString(name) {
			return fmt.Errorf("%s.%s must be a table with a name of letters, digits, _ and -, as in [%s.%s]", kind, name, kind, Main)
		}
		if err := visit(name, section); err != nil {
			return fmt.Errorf("[%s.%s]: %w", kind, name, err)
		}
	}
	return nil
}

// writtenKeys lists the first two parts of each key in order, which a map forgets.
func writtenKeys(data []byte) [][2]string {
	var keys [][2]string
	var visit func(prefix []string, node *unstable.Node) []string
	visit = func(prefix []string, node *unstable.Node) []string {
		key := slices.Clone(prefix)
		for parts := node.Key(); parts.Next(); {
			key = append(key, string(parts.Node().Data))
		}
		if len(key) >= 2 {
			keys = append(keys, [2]string(key))
		} else if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
			for pairs := node.Value().Children(); pairs.Next(); {
				visit(key, pairs.Node())
			}
		}
		return key
	}
	var parser unstable.Parser
	var current []string
	for parser.Reset(data); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(current, node)
		} else {
			current = visit(nil, node)
		}
	}
	return keys
}

// addSettings takes a table's keys, which must be of group if that is set.
func (s *spec) addSettings(name string, section table, group Group, handled ...string) error {
	for _, key := range slices.Sorted(maps.Keys(section)) {
		if slices.Contains(handled, key) {
			continue
		}
		i := optionIndex(key)
		if i < 0 {
			return fmt.Errorf("unknown key %q; see mrfs run --help", key)
		}
		if group != "" && options[i].group != group {
			return fmt.Errorf("the key %q does not belong here; move it to the top, above the first table", key)
		}
		values, err := texts(key, section[key], options[i].isList)
		if err != nil {
			return err
		}
		for _, v := range values {
			s.settings = append(s.settings, Setting{name, key, v})
		}
	}
	return nil
}

func texts(key string, v any, mayBeList bool) ([]string, error) {
	switch v := v.(type) {
	case nil:
		return nil, nil
	case string, int64, float64, bool:
		return []string{fmt.Sprint(v)}, nil
	case []any:
		if mayBeList {
			var all []string
			for _, item := range v {
				one, err := texts(key, item, false)
				if err != nil {
					return nil, err
				}
				all = append(all, one...)
			}
			return all, nil
		}
	}
	return nil, fmt.Errorf("%s takes a string, a number or a boolean", key)
}
