package secrets

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

// FileName is the key of a node that is given none, beside the control database.
const FileName = "secret.key"

// A spare key serves while the one that stored secrets need is missing. It has a name of its own, so that
// the missing one can be put back, and both then decrypt.
const sparePrefix, spareSuffix = "secret-", ".key"

// Load returns the key of a setting, if there is one, then FileName, then any spare ones in the directory.
// If some cannot be read, it returns the others with the error.
func Load(setting, directory string) (keys Keys, err error) {
	if setting != "" {
		key, err := ParseKey(setting)
		if err != nil {
			return nil, fmt.Errorf("secret_key: %w", err)
		}
		keys = append(keys, key)
	}
	entries, err := os.ReadDir(directory)
	names := []string{FileName}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), sparePrefix) && strings.HasSuffix(entry.Name(), spareSuffix) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		key, readErr := readKey(filepath.Join(directory, name))
		if readErr == nil {
			keys = append(keys, key)
		} else if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
	}
	return keys, err
}

func readKey(path string) (Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Key{}, err
	}
	key, err := ParseKey(string(text))
	if err != nil {
		return Key{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func randomText() string {
	random := make([]byte, 32)
	rand.Read(random)
	return base64.StdEncoding.EncodeToString(random)
}

// Generate makes a key in the directory, and returns it once it is durable. It replaces no file.
// With spare, it leaves FileName free for a key that is missing.
func Generate(directory string, spare bool) (Key, error) {
	text := randomText()
	key, err := ParseKey(text)
	if err != nil {
		return Key{}, err
	}
	path := filepath.Join(directory, FileName)
	_, err = os.Lstat(path)
	if spare || !errors.Is(err, fs.ErrNotExist) {
		path = filepath.Join(directory, sparePrefix+key.id+spareSuffix)
	}
	if err := vfs.WriteFile(vfs.OS{}, path, []byte(text+"\n")); err != nil {
		return Key{}, err
	}
	return key, os.Chmod(path, 0o600)
}
