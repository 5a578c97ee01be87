// Package xmlconf reads Hadoop's configuration files, such as core-site.xml.
package xmlconf

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/html/charset"
)

// maxDepth is how deep includes may nest.
const maxDepth = 20

// A Property is one setting. Its Value keeps its spaces, since it may be a separator.
type Property struct {
	Name, Value string
	// Final forbids later properties to change it.
	Final bool
}

// An element is a configuration, a property, an include or its fallback.
// A property's parts may be elements or attributes.
type element struct {
	XMLName   xml.Name
	Name      string    `xml:"name"`
	Value     string    `xml:"value"`
	Final     string    `xml:"final"`
	NameAttr  string    `xml:"name,attr"`
	ValueAttr string    `xml:"value,attr"`
	FinalAttr string    `xml:"final,attr"`
	Href      string    `xml:"href,attr"`
	Children  []element `xml:",any"`
}

// Read returns the properties of a file and of those that it includes, in order.
func Read(file string) ([]Property, error) {
	root, err := parse(file)
	if err != nil {
		return nil, err
	}
	if root.XMLName.Local != "configuration" {
		return nil, fmt.Errorf("%s is no Hadoop configuration: it holds <%s>, not <configuration>", file, root.XMLName.Local)
	}
	return root.properties(file, 0)
}

func parse(file string) (root element, err error) {
	f, err := os.Open(file)
	if err != nil {
		return root, err
	}
	defer f.Close()
	decoder := xml.NewDecoder(f)
	decoder.CharsetReader = charset.NewReaderLabel
	if err := decoder.Decode(&root); err != nil {
		return root, fmt.Errorf("%s is no Hadoop configuration: %w", file, err)
	}
	return root, nil
}

func (e element) properties(file string, depth int) ([]Property, error) {
	switch e.XMLName.Local {
	case "property":
		name, final := strings.TrimSpace(cmp.Or(e.Name, e.NameAttr)), strings.TrimSpace(cmp.Or(e.Final, e.FinalAttr))
		return []Property{{name, cmp.Or(e.Value, e.ValueAttr), final == "true"}}, nil
	case "include":
		found, err := include(e.Href, file, depth+1)
		if hasFallback := len(e.Children) > 0; !hasFallback || !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	var all []Property
	for _, child := range e.Children {
		found, err := child.properties(file, depth)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func include(href, from string, depth int) ([]Property, error) {
	file := strings.TrimPrefix(href, "file://")
	if !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(from), file)
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("%s includes itself", file)
	}
	root, err := parse(file)
	if err != nil {
		return nil, err
	}
	return root.properties(file, depth)
}
