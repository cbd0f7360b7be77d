package catalog

import (
	"strings"
	"unicode"
)

// QuotaGroup is Service Quotas' name for the families that share a type's vCPU
// quota. It goes by the letters before the generation, since no API gives it.
func QuotaGroup(instanceType string) string {
	letters := strings.TrimSuffix(instanceType, strings.TrimLeftFunc(instanceType, unicode.IsLetter))
	switch letters {
	case "g", "gr", "vt":
		return "G and VT"
	case "dl", "f", "p", "x", "hpc":
		return strings.ToUpper(letters)
	case "inf":
		return "Inf"
	case "trn":
		return "Trn"
	case "u":
		return "High Memory"
	}
	return "Standard"
}
