package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"mrfs/internal/hadoop/xmlconf"
	"mrfs/store"
)

const (
	scheme      = "hdfs://"
	defaultPort = "8020"
	maxExpands  = 20 // in one value, as in Hadoop
)

// A config is core-site.xml and hdfs-site.xml. The library's own loader knows
// no variables, includes or final properties.
type config struct {
	dir    string // empty if none was found
	values hadoopconf.HadoopConf
	final  map[string]bool
}

func loadConfig() (*config, error) {
	c := &config{values: hadoopconf.HadoopConf{}, final: map[string]bool{}}
	for _, dir := range xmlconf.Dirs() {
		for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
			file := filepath.Join(dir, name)
			if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			c.dir = dir
			if err := c.load(file); err != nil {
				return nil, fmt.Errorf("reading Hadoop's configuration: %w", err)
			}
		}
		if c.dir != "" {
			break
		}
	}
	expanded := make(hadoopconf.HadoopConf, len(c.values))
	for key, value := range c.values {
		expanded[key] = c.expand(value)
	}
	c.values = expanded
	return c, nil
}

func (c *config) load(file string) error {
	properties, err := xmlconf.Read(file)
	for _, p := range properties {
		if !c.final[p.Name] {
			c.final[p.Name] = p.Final
			if _, set := c.values[p.Name]; !set || p.Value != "" { // In Hadoop an empty value replaces none.
				c.values[p.Name] = strings.TrimSpace(p.Value)
			}
		}
	}
	return err
}

var (
	variable    = regexp.MustCompile(`\$\{[^${}\s]+\}`)
	envVariable = regexp.MustCompile(`^env\.(\w+)(?:(:?-)(.*))?$`)
)

// expand replaces ${property} and ${env.NAME:-default}, up to the first that is unknown.
func (c *config) expand(value string) string {
	for range maxExpands {
		at := variable.FindStringIndex(value)
		if at == nil {
			break
		}
		found, ok := c.lookUp(value[at[0]+2 : at[1]-1])
		if !ok {
			break
		}
		value = value[:at[0]] + found + value[at[1]:]
	}
	return value
}

func (c *config) lookUp(name string) (string, bool) {
	if m := envVariable.FindStringSubmatch(name); m != nil {
		value, set := os.LookupEnv(m[1])
		if m[2] == ":-" && value == "" || m[2] == "-" && !set {
			return m[3], true
		}
		return value, set
	}
	if name == "user.name" {
		login, err := loginName()
		return login, err == nil
	}
	value, ok := c.values[name]
	return value, ok
}

func (c *config) get(key, fallback string) string { return cmp.Or(c.values[key], fallback) }

func (c *config) defaultFS() string {
	return c.get("fs.defaultFS", c.get("fs.default.name", "file:///"))
}

func cutScheme(root string) (authority string, ok bool) {
	if len(root) < len(scheme) || !strings.EqualFold(root[:len(scheme)], scheme) {
		return "", false
	}
	return root[len(scheme):], true
}

// canonical gives one name to the ways of writing a cluster, so that locations compare.
func (c *config) canonical(authority string) (string, error) {
	root, _ := store.Cut(c.defaultFS())
	defaultAuthority, _ := cutScheme(root)
	if authority = cmp.Or(authority, defaultAuthority); authority == "" {
		if c.dir == "" {
			return "", fmt.Errorf("no Hadoop configuration in %s; set HADOOP_CONF_DIR, or write hdfs://namenode:port/path", xmlconf.Dirs()[0])
		}
		return "", fmt.Errorf("fs.defaultFS in %s is %s, not HDFS; write hdfs://namenode:port/path", c.dir, c.defaultFS())
	}
	if c.isNameservice(authority) {
		return authority, nil
	}
	host, port := splitAddress(authority)
	if defaultHost, port2 := splitAddress(defaultAuthority); port == "" && host == defaultHost {
		port = port2
	}
	if c.isNameservice(host) {
		return host, nil
	}
	port = cmp.Or(port, defaultPort)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.Contains(host, "@") {
		return "", fmt.Errorf("%s is no host:port; write hdfs://namenode:port/path", authority)
	}
	return net.JoinHostPort(host, port), nil
}

func splitAddress(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.ToLower(host), port
}

func withPort(address, fallback string) string {
	host, port := splitAddress(address)
	return net.JoinHostPort(host, cmp.Or(port, fallback))
}

func (c *config) nameservices() []string {
	return strings.Fields(strings.ReplaceAll(c.values["dfs.nameservices"], ",", " "))
}

func (c *config) isNameservice(name string) bool { return slices.Contains(c.nameservices(), name) }

// namenodes returns the addresses behind a canonical authority.
func (c *config) namenodes(authority string) ([]string, error) {
	if !c.isNameservice(authority) {
		return []string{authority}, nil
	}
	addresses := c.values.NamenodesForNameservice(authority)
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%s has no dfs.namenode.rpc-address for the nameservice %s", c.dir, authority)
	}
	for i, address := range addresses {
		addresses[i] = withPort(address, defaultPort)
	}
	return addresses, nil
}

// size reads a number that may end in one of Hadoop's binary prefixes.
func (c *config) size(key string, fallback int64) (int64, error) {
	text, shift := strings.ToLower(c.values[key]), 0
	if text == "" {
		return fallback, nil
	}
	if i := strings.IndexByte("kmgt", text[len(text)-1]); i >= 0 {
		text, shift = text[:len(text)-1], 10*(i+1)
	}
	n, err := strconv.ParseUint(text, 10, 63-shift)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%s in %s is %q, not a positive number", key, c.dir, c.values[key])
	}
	return int64(n) << shift, nil
}

var symbolicUmask = regexp.MustCompile(`^u=([rwx]*),g=([rwx]*),o=([rwx]*)$`)

func (c *config) umask() (fs.FileMode, error) {
	const key = "fs.permissions.umask-mode"
	text := c.get(key, "022")
	if m := symbolicUmask.FindStringSubmatch(text); m != nil {
		mask := fs.FileMode(0o777)
		for who, allowed := range m[1:] {
			for _, letter := range allowed {
				mask &^= 0o400 >> (3*who + strings.IndexRune("rwx", letter))
			}
		}
		return mask, nil
	}
	mask, err := strconv.ParseUint(text, 8, 9)
	if err != nil {
		return 0, fmt.Errorf("%s in %s is %q; write it as 022 or u=rwx,g=rx,o=rx", key, c.dir, text)
	}
	return fs.FileMode(mask), nil
}
