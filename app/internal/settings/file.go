package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const header = "# roost's settings. `roost config list` explains every key. roost writes this\n" +
	"# file anew when a setting changes, and keeps the last one as config.toml.old.\n\n"

// Load reads a settings file. One that does not exist gives the defaults.
func Load(path string) (Settings, error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Settings{}, nil
	}
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	var tables map[string]any
	if err == nil {
		err = toml.Unmarshal(raw, &tables)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return Settings{}, fmt.Errorf("%s, line %d: %s; text needs quotes, as in name = \"ada\"", path, line, strings.TrimPrefix(syntax.Error(), "toml: "))
	}
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	// Values take the same way as those from flags and the screen, and get the same checks.
	values := map[string]string{}
	flatten("", tables, values)
	s, err := Settings{}.With(values)
	if err != nil {
		return s, fmt.Errorf("in %s, %w", path, err)
	}
	return s, nil
}

func flatten(prefix string, table map[string]any, into map[string]string) {
	for key, value := range table {
		if inner, ok := value.(map[string]any); ok {
			flatten(prefix+key+".", inner, into)
		} else {
			into[prefix+key] = text(value)
		}
	}
}

func text(value any) string {
	switch v := value.(type) {
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = text(item)
		}
		return strings.Join(items, ",")
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// Save replaces a settings file, whole or not at all.
func (s Settings) Save(path string) error {
	body, err := toml.Marshal(s)
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err == nil {
		if err := renameio.WriteFile(path+".old", old, 0o600); err != nil {
			return fmt.Errorf("cannot save the settings: %w", err)
		}
	}
	if err := renameio.WriteFile(path, append([]byte(header), body...), 0o600); err != nil {
		return fmt.Errorf("cannot save the settings: %w", err)
	}
	return nil
}
