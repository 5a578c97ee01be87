package hdfs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func site(properties ...string) string {
	text := `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">`
	for _, p := range properties {
		if key, value, _ := strings.Cut(p, "="); p[0] != '<' {
			p = fmt.Sprintf("<property><name>%s</name><value>%s</value><description>d</description></property>", key, value)
		}
		text += p + "\r\n"
	}
	return text + "</configuration>"
}

// configure writes files, given as names and contents, into a new HADOOP_CONF_DIR.
func configure(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		name := filepath.Join(dir, file[0])
		_ = os.MkdirAll(filepath.Dir(name), 0o755)
		if err := os.WriteFile(name, []byte(file[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HADOOP_CONF_DIR", dir)
	return dir
}

func TestResolve(t *testing.T) {
	ha := site("dfs.nameservices=Prod, other", "dfs.ha.namenodes.Prod=a,b")
	for _, c := range []struct{ defaultFS, typed, want string }{
		{"hdfs://nn:9000", "hdfs:///a/../b/", "hdfs://nn:9000/b"},
		{"hdfs://nn:9000/", "HDFS://NN", "hdfs://nn:9000/"},
		{"hdfs://nn:9000", "hdfs://far/a", "hdfs://far:8020/a"},
		{"hdfs://nn", "hdfs:///a", "hdfs://nn:8020/a"},
		{"hdfs://Prod", "hdfs:///a", "hdfs://Prod/a"},
		{"file:///", "hdfs://other:8020/a", "hdfs://other/a"},
		{"file:///", "hdfs://[::1]/a", "hdfs://[::1]:8020/a"},
		{"viewfs://all", "hdfs:///a", "is viewfs://all, not HDFS"},
		{"file:///", "hdfs://nn:http/a", "is no host:port"},
		{"file:///", "hdfs://me@nn/a", "is no host:port"},
		{"file:///", "/a", "not an HDFS location"},
	} {
		configure(t, "core-site.xml", site("fs.defaultFS="+c.defaultFS), "hdfs-site.xml", ha)
		if got, err := New().Resolve(c.typed); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("under %s, %s is %q, %v; want %q", c.defaultFS, c.typed, got, err, c.want)
		}
	}
	configure(t)
	if _, err := New().Resolve("hdfs:///a"); err == nil || !strings.Contains(err.Error(), "set HADOOP_CONF_DIR") {
		t.Errorf("with no configuration: %v", err)
	}
}

func TestConfigurationFiles(t *testing.T) {
	t.Setenv("NN_HOST", "nn")
	t.Setenv("NN_PORT", "")
	const core, want = "core-site.xml", "hdfs://nn:1"
	for name, files := range map[string][]string{
		"old key":    {core, site("fs.default.name=\n  " + want + "\n")},
		"BOM":        {core, "\ufeff<?xml version=\"1.0\"?>\r\n" + site("fs.defaultFS="+want)},
		"Latin-1":    {core, "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>" + site("owner=Ren\xe9", "fs.defaultFS="+want)},
		"variables":  {core, site("fs.defaultFS=hdfs://${host}:${env.NN_PORT:-1}", "host=${env.NN_HOST}", "loop=${loop}${loop}")},
		"attributes": {core, site(`<property name="fs.defaultFS" value="`+want+`" final="true"/>`, "fs.defaultFS=late")},
		"empty":      {core, site("fs.defaultFS="+want, "fs.defaultFS=")},
		"later":      {core, site("fs.defaultFS=early"), "hdfs-site.xml", site("fs.defaultFS=" + want)},
		"final": {
			core, site("<property><name>fs.defaultFS</name><value>" + want + "</value><final>true</final></property>"),
			"hdfs-site.xml", site("fs.defaultFS=late"),
		},
		"includes": {
			core, site(`<xi:include href="absent.xml"><xi:fallback/></xi:include>`, `<xi:include href="sub/more.xml"/>`),
			"sub/more.xml", site("fs.defaultFS=" + want),
		},
	} {
		configure(t, files...)
		if got, err := New().DefaultFS(); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for text, word := range map[string]string{
		"<configuration>": "syntax error", site(`<xi:include href="core-site.xml"/>`): "includes itself", site(`<xi:include href="x.xml"/>`): "x.xml",
	} {
		dir := configure(t, core, text)
		if _, err := New().DefaultFS(); err == nil || !strings.Contains(err.Error(), word) || !strings.Contains(err.Error(), dir) {
			t.Errorf("%s: got %v, want %q", text, err, word)
		}
	}
	t.Setenv("HADOOP_HOME", configure(t, "etc/hadoop/"+core, site("fs.defaultFS="+want)))
	t.Setenv("HADOOP_CONF_DIR", "")
	if got, err := New().DefaultFS(); got != want || err != nil {
		t.Errorf("under HADOOP_HOME: got %q, %v", got, err)
	}
}

func TestSettings(t *testing.T) {
	for text, want := range map[string]int64{"": 7, "512": 512, "128M": 128 << 20, "1g": 1 << 30, "0": 0, "-1": 0, "big": 0, "9999999999t": 0} {
		conf := config{values: map[string]string{"key": text}}
		if got, err := conf.size("key", 7); got != want || (err != nil) != (want == 0) {
			t.Errorf("size %q is %d, %v", text, got, err)
		}
	}
	for text, want := range map[string]fs.FileMode{"": 0o22, "077": 0o77, "u=rwx,g=rx,o=": 0o27, "99": 0} {
		conf := config{values: map[string]string{"fs.permissions.umask-mode": text}}
		if got, err := conf.umask(); got != want || (err != nil) != (want == 0) {
			t.Errorf("umask %q is %o, %v", text, got, err)
		}
	}
}

func TestUnusableTickets(t *testing.T) {
	dir := configure(t, "junk", "\x05\x04\xff", "core-site.xml",
		site("hadoop.security.authentication=kerberos", "dfs.namenode.kerberos.principal=nn/_HOST@X"))
	for cache, want := range map[string]string{
		dir + "/none": "no Kerberos ticket in", "FILE:" + dir + "/junk": "is no Kerberos ticket cache", "KEYRING:persistent:0": "type KEYRING",
	} {
		t.Setenv("KRB5CCNAME", cache)
		if _, err := New().Stat("hdfs://" + deadAddress(t) + "/"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "kinit") {
			t.Errorf("with %s: got %v, want %q", cache, err, want)
		}
	}
}
