package infra

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
)

func readText[T ~string](into *T) contextReader {
	return func(value json.RawMessage) error {
		if json.Unmarshal(value, into) != nil {
			return fmt.Errorf("%s is not a string", value)
		}
		return nil
	}
}

func readList(into *[]string) contextReader {
	return func(value json.RawMessage) error {
		var text string
		if json.Unmarshal(value, &text) == nil {
			*into = nil
			for item := range strings.SplitSeq(text, ",") {
				item = strings.TrimSpace(item)
				if item != "" {
					*into = append(*into, item)
				}
			}
			return nil
		}
		var list []string
		if json.Unmarshal(value, &list) != nil {
			return fmt.Errorf("%s is neither a list of strings nor one string with commas", value)
		}
		*into = list
		return nil
	}
}

func readImage(p *Props, arch catalog.Arch) contextReader {
	return func(value json.RawMessage) error {
		var image string
		if err := readText(&image)(value); err != nil {
			return err
		}
		if p.Images == nil {
			p.Images = map[catalog.Arch]string{}
		}
		p.Images[arch] = image
		return nil
	}
}

func readNumber(into *int) contextReader {
	return func(value json.RawMessage) error {
		n, err := strconv.Atoi(unquoted(value))
		if err != nil {
			return fmt.Errorf("%s is not a whole number", value)
		}
		*into = n
		return nil
	}
}

func readDuration(into *time.Duration) contextReader {
	return func(value json.RawMessage) error {
		d, err := time.ParseDuration(unquoted(value))
		if err != nil || d <= 0 {
			return fmt.Errorf("%s is not a duration such as 90s or 5m", value)
		}
		*into = d
		return nil
	}
}

// readSwitch turns a field on if the value is onAt. A setting that is true by
// default has a field of the opposite sense, so that zero Props are the defaults.
func readSwitch(into *bool, onAt bool) contextReader {
	return func(value json.RawMessage) error {
		text := unquoted(value)
		if text != "true" && text != "false" {
			return fmt.Errorf("%s is neither true nor false", value)
		}
		*into = text == strconv.FormatBool(onAt)
		return nil
	}
}

func readStatements(into *[]Statement) contextReader {
	return func(value json.RawMessage) error {
		var text string
		if json.Unmarshal(value, &text) == nil {
			value = json.RawMessage(text)
		}
		// To skip a field such as NotResource would change what the statement means.
		decoder := json.NewDecoder(bytes.NewReader(value))
		decoder.DisallowUnknownFields()
		var list []Statement
		if err := decoder.Decode(&list); err != nil {
			return fmt.Errorf("give a list of statements with Effect, Action, Resource and Condition: %w", err)
		}
		*into = list
		return nil
	}
}

func unquoted(value json.RawMessage) string { return strings.Trim(string(value), `"`) }
