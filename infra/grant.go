package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// A grant allows actions on resources. The CDK's own Grant methods allow whole
// families of actions, most of which nodewake never calls.
type grant struct {
	actions   []string
	resources []string
	when      []condition
	deny      bool
}

// A condition is met if a key of the request matches one of the values.
type condition struct {
	operator, key string
	values        []string
}

func equals(key string, values ...string) condition {
	return condition{operator: "StringEquals", key: key, values: values}
}

// allEqual is for a key that has several values in one request.
func allEqual(key string, values ...string) condition {
	return condition{operator: "ForAllValues:StringEquals", key: key, values: values}
}

// viaService keeps a KMS key from being used except by a service on the caller's behalf.
func viaService(service string) condition {
	return condition{operator: "StringLike", key: "kms:ViaService", values: []string{service + ".*.amazonaws.com"}}
}

func (g grant) statement() awsiam.PolicyStatement {
	s := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions:   jsii.Strings(g.actions...),
		Resources: jsii.Strings(g.resources...),
	})
	if g.deny {
		s.SetEffect(awsiam.Effect_DENY)
	}
	for _, c := range g.when {
		s.AddCondition(jsii.String(c.operator), map[string][]string{c.key: c.values})
	}
	return s
}

func statements(grants []grant) *[]awsiam.PolicyStatement {
	list := make([]awsiam.PolicyStatement, len(grants))
	for i, g := range grants {
		list[i] = g.statement()
	}
	return &list
}

// onTables allows one DynamoDB action.
func (b *builder) onTables(action string, tables ...resources.Table) grant {
	g := grant{actions: []string{"dynamodb:" + action}}
	for _, t := range tables {
		g.resources = append(g.resources, *b.tables[t].TableArn())
	}
	return g
}
