package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	krbconfig "github.com/jcmturner/gokrb5/v8/config"
)

// A profile is krb5.conf with all that it includes. The library's own loader follows
// no include, and fails or panics on settings that it does not know and never uses.
type profile []relation

// A relation is one setting. Its path is its section, any groups, and its name, as in realms, EXAMPLE.COM, kdc.
type relation struct {
	path  []string
	value string
}

const maxIncludeDepth = 20

// loadProfile reads each file of KRB5_CONFIG that exists.
func loadProfile() (p profile, err error) {
	files := cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	found := false
	for file := range strings.SplitSeq(files, ":") {
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		found = true
		if err := p.read(file, 0); err != nil {
			return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
		}
	}
	if !found {
		return nil, fmt.Errorf("no Kerberos configuration in %s; set KRB5_CONFIG", files)
	}
	return p, nil
}

var (
	includeLine = regexp.MustCompile(`^include(?:dir)?\s+(.+)`)
	// In a directory, these names leave out editors' and package managers' copies.
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
)

// read adds a file, or the files of a directory.
func (p *profile) read(file string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s includes itself", file)
	}
	if entries, err := os.ReadDir(file); err == nil {
		for _, entry := range entries {
			if entry.IsDir() || !includedName.MatchString(entry.Name()) {
				continue
			}
			if err := p.read(filepath.Join(file, entry.Name()), depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return p.parse(strings.TrimPrefix(string(text), "\ufeff"), func(included string) error { return p.read(included, depth+1) })
}

// parse skips what it cannot read: kinit has accepted the file.
func (p *profile) parse(text string, include func(file string) error) error {
	var within []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		name, value, isRelation := strings.Cut(line, "=")
		name, value = strings.TrimRight(name, " \t*"), strings.TrimSpace(value)
		switch included := includeLine.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case included != nil && name != "include":
			if err := include(included[1]); err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			within = []string{section}
		case line[0] == '}' && len(within) > 1:
			within = within[:len(within)-1]
		case !isRelation || within == nil:
		case value == "" || value[0] == '{': // the brace may be on the next line
			within = append(within, name)
		default:
			if comment := strings.IndexAny(value, "#;"); comment >= 0 {
				value = strings.TrimSpace(value[:comment])
			}
			*p = append(*p, relation{slices.Concat(within, []string{name}), strings.Trim(value, `"`)})
		}
	}
	return nil
}

// setting returns one of libdefaults. Of several values the first counts.
func (p profile) setting(name string) string {
	for _, r := range p {
		if slices.Equal(r.path, []string{"libdefaults", name}) {
			return r.value
		}
	}
	return ""
}

func (p profile) flag(name string, fallback bool) bool {
	if value := p.setting(name); value != "" {
		return slices.Contains([]string{"y", "yes", "true", "t", "1", "on"}, strings.ToLower(value))
	}
	return fallback
}

// forLibrary gives what it takes to get a service's ticket with the user's.
func (p profile) forLibrary() *krbconfig.Config {
	conf := krbconfig.New()
	defaults := &conf.LibDefaults
	// The library parses durations and ciphers only from text. Where it cannot, its default stays.
	if parsed, err := krbconfig.NewFromString("[libdefaults]\nclockskew=" + p.setting("clockskew")); err == nil {
		defaults.Clockskew = parsed.LibDefaults.Clockskew
	}
	ciphers := strings.ReplaceAll(p.setting("default_tgs_enctypes"), ",", " ")
	if parsed, err := krbconfig.NewFromString("[libdefaults]\ndefault_tgs_enctypes=" + ciphers); err == nil && len(parsed.LibDefaults.DefaultTGSEnctypeIDs) > 0 {
		defaults.DefaultTGSEnctypeIDs = parsed.LibDefaults.DefaultTGSEnctypeIDs
	}
	if limit, err := strconv.Atoi(p.setting("udp_preference_limit")); err == nil {
		defaults.UDPPreferenceLimit = max(limit, 1)
	}
	defaults.DefaultRealm = p.setting("default_realm")
	defaults.DNSLookupKDC = p.flag("dns_lookup_kdc", true)
	defaults.Canonicalize, defaults.Forwardable = p.flag("canonicalize", false), p.flag("forwardable", false)

	for _, r := range p {
		switch {
		case len(r.path) == 2 && r.path[0] == "domain_realm":
			domain := strings.ToLower(r.path[1])
			conf.DomainRealm[domain] = cmp.Or(conf.DomainRealm[domain], r.value)
		case len(r.path) == 3 && r.path[0] == "realms" && r.path[2] == "kdc":
			i := slices.IndexFunc(conf.Realms, func(realm krbconfig.Realm) bool { return realm.Realm == r.path[1] })
			if i < 0 {
				i, conf.Realms = len(conf.Realms), append(conf.Realms, krbconfig.Realm{Realm: r.path[1]})
			}
			conf.Realms[i].KDC = append(conf.Realms[i].KDC, withPort(strings.TrimRight(r.value, " *"), "88"))
		}
	}
	return conf
}

// ticketCache names the cache as kinit does. Where that is no file, it falls back, as Java does, on the traditional one.
func (p profile) ticketCache() string {
	if name := os.Getenv("KRB5CCNAME"); name != "" {
		return name
	}
	uid := strconv.Itoa(os.Getuid())
	login, _ := loginName() // with none, the file is not found
	configured := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{username}", login, "%{TEMP}", os.TempDir()).
		Replace(strings.TrimPrefix(p.setting("default_ccache_name"), "FILE:"))
	if _, err := os.Stat(configured); err == nil {
		return configured
	}
	return "/tmp/krb5cc_" + uid
}
