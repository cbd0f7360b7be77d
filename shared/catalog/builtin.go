package catalog

import (
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

//go:embed builtin.txt
var builtinTable string

// Builtin returns the catalogue that ships with this version, in order of
// family and then size. Each call parses it anew, so keep the result.
func Builtin() *Catalog {
	types, err := parseTable(builtinTable)
	if err != nil {
		// The table is compiled in, so only a broken build gets here.
		panic(fmt.Sprintf("reading the built-in catalogue: %v", err))
	}
	return New(types)
}

// parseTable reads the layout that builtin.txt describes in its header.
func parseTable(table string) ([]InstanceType, error) {
	var (
		types  []InstanceType
		family string
		arch   Arch
	)
	for i, line := range strings.Split(table, "\n") {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case len(words) == 3 && words[0] == "family":
			family, arch = words[1], Arch(words[2])
		default:
			t := InstanceType{Name: family + "." + words[0], Arch: arch}
			if err := parseFigures(&t, words[1:]); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
			types = append(types, t)
		}
	}
	return types, nil
}

func parseFigures(t *InstanceType, words []string) error {
	if len(words) < 2 {
		return errors.New("a size needs its cores and memory")
	}
	var errs []error
	number := func(s string) int {
		n, err := strconv.Atoi(s)
		errs = append(errs, err)
		return n
	}
	cores, threads, _ := strings.Cut(words[0], "x")
	t.Cores, t.ThreadsPerCore, t.MemoryMiB = number(cores), number(threads), number(words[1])
	for _, word := range words[2:] {
		switch key, arg, _ := strings.Cut(word, "="); key {
		case "spot":
			t.Spot = true
		case "hibernation":
			t.Hibernation = true
		case "efa":
			t.EFA = true
		case "gpu":
			count, model, _ := strings.Cut(arg, ":")
			t.GPUs, t.GPUModel = number(count), strings.ReplaceAll(model, "_", " ")
		case "usd":
			price, err := strconv.ParseFloat(arg, 64)
			t.HourlyUSD, errs = price, append(errs, err)
		default:
			errs = append(errs, fmt.Errorf("unknown word %q", word))
		}
	}
	return errors.Join(errs...)
}
