variable "cluster" {
  description = "The cluster's name. A new name destroys the cluster and makes another."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,31}$", var.cluster))
    error_message = "Use up to 32 lower-case letters, digits and hyphens, starting with a letter."
  }
}

variable "parameters" {
  description = "The template's parameters, with commas in lists. docs/deploy.md describes them."
  type        = map(string)

  validation {
    condition     = length(setintersection(keys(var.parameters), ["Cluster", "Bucket"])) == 0
    error_message = "Leave out Cluster and Bucket, which the module sets."
  }
}

variable "policies" {
  description = "The text of each partition's policy, by the partition's name"
  type        = map(string)
  default     = {}
}

variable "setup_script" {
  description = "A local file to upload as the nodes' set-up script, in place of the SetupScriptKey parameter"
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for the bucket, the stack and its resources. Instances take theirs from policies."
  type        = map(string)
  default     = {}
}
