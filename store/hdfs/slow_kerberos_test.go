package hdfs

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/storetest"
	"mrfs/internal/testing/testenv"
	"mrfs/store"
)

// tokenLife is how long the test's NameNode honours a token that is not renewed.
const tokenLife = 20 * time.Second

// Not for -race: on a secure cluster, the library stores its encryption key without a lock.
func TestSlowKerberos(t *testing.T) {
	hadooptest.Slow(t)
	testenv.NeedTools(t, "kinit", "/usr/sbin/krb5kdc")
	hadooptest.StartAnother(t, "--kerberos")
	t.Setenv("HADOOP_USER_NAME", "ignored")
	f := newFixture(t)
	loc := f.Put("a", []byte("secret\n"))
	if got := hadooptest.Run(t, "hadoop", "fs", "-stat", "%u", loc) + hadooptest.Run(t, "hadoop", "fs", "-cat", loc); got != "tester\nsecret\n" {
		t.Errorf("Hadoop sees %q", got)
	}
	storetest.Run(t, func() store.Store { return New() }, f.Dir)
	scratch := t.TempDir()

	t.Run("Hadoop's token", func(t *testing.T) {
		hadooptest.Run(t, "hdfs", "fetchdt", "--renewer", "tester", scratch+"/token")
		t.Setenv("KRB5CCNAME", scratch+"/none")
		t.Setenv(tokenVariable, scratch+"/token")
		container := storetest.NewFixture(t, New(), f.Dir)
		container.Put("b", []byte("b"))
		container.Holds("a", []byte("secret\n"))
		if home, err := New().Home(); home != store.Join(f.Dir, "../user/tester") || err != nil {
			t.Errorf("home is %q, %v", home, err)
		}

		env, revoke, err := store.Delegate(container.Store, t.TempDir())
		container.Must(err)
		defer revoke()
		actAsNode(t, env)
		storetest.NewFixture(t, New(), f.Dir).Holds("b", []byte("b"))
	})
	t.Run("other clusters' tokens", func(t *testing.T) {
		ticket := os.Getenv("KRB5CCNAME")
		giveTokens(t, "ha-hdfs:other")
		t.Setenv("KRB5CCNAME", ticket)
		storetest.NewFixture(t, New(), f.Dir).Holds("a", []byte("secret\n"))
	})
	t.Run("a site's krb5.conf", func(t *testing.T) {
		dir := t.TempDir()
		f.Must(errors.Join(os.Symlink(os.Getenv("KRB5_CONFIG"), dir+"/site.conf"), os.WriteFile(scratch+"/krb5.conf", []byte(siteProfile+dir), 0o644)))
		t.Setenv("KRB5_CONFIG", scratch+"/krb5.conf")
		t.Setenv("KRB5CCNAME", scratch+"/fresh")
		hadooptest.Run(t, "kinit", "-kt", filepath.Join(os.Getenv("HADOOP_HOME"), "keytab"), "tester")
		storetest.NewFixture(t, New(), f.Dir).Holds("a", []byte("secret\n"))
	})
	t.Run("expired ticket", func(t *testing.T) {
		t.Setenv("KRB5CCNAME", scratch+"/brief")
		hadooptest.Run(t, "kinit", "-l", "1s", "-kt", filepath.Join(os.Getenv("HADOOP_HOME"), "keytab"), "tester")
		time.Sleep(2 * time.Second)
		f.Fails(storetest.Second(New().Stat(loc)), fs.ErrPermission, "has expired", "kinit")
	})
	t.Run("wrong principal", func(t *testing.T) {
		t.Setenv("HADOOP_CONF_DIR", hadooptest.Config(t, "dfs.namenode.kerberos.principal=nobody/localhost"))
		f.Fails(storetest.Second(New().Stat(loc)), fs.ErrPermission, "Kerberos login", "principal")
	})
	t.Run("not configured", func(t *testing.T) {
		configure(t)
		f.Fails(storetest.Second(New().Stat(loc)), fs.ErrPermission, "requires Kerberos", "HADOOP_CONF_DIR")
	})

	keys := newKeyServer(t)
	restartNameNode(t, fmt.Sprint("dfs.namenode.delegation.token.renew-interval=", tokenLife.Milliseconds()),
		"hadoop.security.key.provider.path=kms://http@"+keys.Listener.Addr().String()+"/kms")
	t.Run("lent token", testLentToken)
	t.Run("encryption zone", keys.testZone)
}

// restartNameNode gives the NameNode these KEY=VALUE properties.
func restartNameNode(t *testing.T, properties ...string) {
	file := filepath.Join(os.Getenv("HADOOP_HOME"), "etc", "hadoop", "hdfs-site.xml")
	old, err := os.ReadFile(file)
	_, added, _ := strings.Cut(site(properties...), ">")
	if err == nil {
		err = os.WriteFile(file, []byte(strings.Replace(string(old), "</configuration>", added, 1)), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	hadooptest.Script(t, "restart", "namenode")
}

// actAsNode leaves this process with what was lent, and no ticket.
func actAsNode(t *testing.T, env []string) {
	t.Setenv("KRB5CCNAME", t.TempDir()+"/none")
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func testLentToken(t *testing.T) {
	f := newFixture(t)
	loc := f.Put("a", []byte("secret\n"))
	env, revoke, err := store.Delegate(store.Mux{"file": store.Local{}, "hdfs": f.Store}, t.TempDir())
	f.Must(err)
	defer revoke()
	expiry := time.After(tokenLife + time.Second)
	actAsNode(t, env)
	if info, err := os.Stat(os.Getenv(tokenVariable)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the tokens' file: %v, %v", info, err)
	}
	if got := hadooptest.Run(t, "hadoop", "fs", "-cat", loc); got != "secret\n" {
		t.Errorf("Hadoop sees %q", got)
	}
	<-expiry
	storetest.NewFixture(t, New(), f.Dir).Put("b", []byte("b"))
	revoke()
	f.Fails(storetest.Second(New().Stat(loc)), fs.ErrPermission, "refused the delegation token", "get a new one")
}

// A keyServer speaks the part of the KMS's protocol that a NameNode and its clients use. All files get one key.
type keyServer struct {
	*httptest.Server
	fault atomic.Pointer[http.HandlerFunc] // answers requests to decrypt
}

func newKeyServer(t *testing.T) *keyServer {
	s := &keyServer{}
	key := base64.RawURLEncoding.EncodeToString(storetest.Noise(16))
	type object = map[string]any
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any = object{"name": "key", "cipher": "AES/CTR/NoPadding", "length": 128, "created": 1 << 40, "versions": 1}
		switch fault := s.fault.Load(); r.URL.Query().Get("eek_op") {
		case "generate":
			reply = []object{{"versionName": "key@0", "iv": key, "encryptedKeyVersion": object{"versionName": "EEK", "material": key}}}
		case "decrypt":
			if fault != nil {
				(*fault)(w, r)
				return
			}
			reply = object{"name": "key", "versionName": "EK", "material": key}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *keyServer) testZone(t *testing.T) {
	f := newFixture(t)
	t.Run("as the superuser", func(t *testing.T) {
		t.Setenv("KRB5CCNAME", t.TempDir()+"/ticket")
		hadooptest.Run(t, "kinit", "-kt", filepath.Join(os.Getenv("HADOOP_HOME"), "keytab"), "hdfs/localhost")
		hadooptest.Run(t, "hdfs", "crypto", "-createZone", "-keyName", "key", "-path", f.path)
	})
	data := storetest.Noise(3*testBlock + 7)
	loc := f.Put("a", data)
	if hadooptest.Run(t, "hadoop", "fs", "-cat", loc) != string(data) {
		t.Error("Hadoop reads other bytes")
	}
	checkExpectedReads(t, f.Open(loc), data)
	storetest.Run(t, func() store.Store { return New() }, f.Dir)

	fails := func(st *Store, want error, words ...string) {
		t.Helper()
		for _, err := range []error{storetest.Second(st.Open(loc)), storetest.Second(st.Create(f.At("b"))), storetest.Second(st.Lock(f.At("b")))} {
			if f.Fails(err, want, append(words, "encryption zone", "key server")...); strings.Contains(fmt.Sprint(err), "NameNode") {
				t.Errorf("the NameNode is blamed: %v", err)
			}
		}
	}
	s.fault.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"RemoteException": {"message": "not allowed to do 'DECRYPT_EEK'"}}`, http.StatusForbidden)
	})))
	fails(f.hdfs, fs.ErrPermission, "DECRYPT_EEK", "ACL")
	t.Run("with a token", func(t *testing.T) {
		env, revoke, err := f.hdfs.Delegate(t.TempDir())
		f.Must(err)
		defer revoke()
		actAsNode(t, env)
		fails(New(), fs.ErrPermission, "delegation token", "Kerberos ticket")
	})
	hasty := impatient()
	hasty.limits.idle = 3 * time.Second
	s.fault.Store(new(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(hasty.limits.idle + time.Second) })))
	fails(hasty, os.ErrDeadlineExceeded, "was silent", s.Listener.Addr().String())
	f.Must(s.Listener.Close())
	s.CloseClientConnections()
	f.Fails(storetest.Second(hasty.Open(loc)), os.ErrDeadlineExceeded, "key server cannot be reached", s.Listener.Addr().String())
}
