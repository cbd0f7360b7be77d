package awslog

import (
	"encoding/xml"
	"net/http"
	"slices"
	"strings"
)

func readRoute53(r request) reading {
	rest, inZone := strings.CutPrefix(strings.TrimSuffix(r.URL.Path, "/"), "/2013-04-01/hostedzone")
	if inZone && rest == "" && r.Method == http.MethodPost {
		return reading{operation: "CreateHostedZone"}
	}
	id, ofRecords := strings.CutSuffix(rest, "/rrset")
	if !inZone || !ofRecords {
		return reading{}
	}
	operation, facts := "ListResourceRecordSets", Facts(nil)
	if r.Method == http.MethodPost {
		operation, facts = "ChangeResourceRecordSets", changeFacts(r.body)
	}
	return reading{operation: operation, needs: []Need{{Action: "route53:" + operation, Resource: "arn:aws:route53:::hostedzone" + id, Facts: facts}}}
}

func changeFacts(body []byte) Facts {
	var in struct {
		Changes []struct {
			Action string
			Name   string `xml:"ResourceRecordSet>Name"`
			Type   string `xml:"ResourceRecordSet>Type"`
		} `xml:"ChangeBatch>Changes>Change"`
	}
	if xml.Unmarshal(body, &in) != nil {
		return nil
	}
	facts := Facts{}
	add := func(name, value string) {
		if key := "route53:ChangeResourceRecordSets" + name; !slices.Contains(facts[key], value) {
			facts[key] = append(facts[key], value)
		}
	}
	for _, c := range in.Changes {
		add("Actions", c.Action)
		add("RecordTypes", c.Type)
		add("NormalizedRecordNames", strings.ToLower(strings.TrimSuffix(c.Name, ".")))
	}
	return facts
}
