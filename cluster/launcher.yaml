# Makes a cluster of machines that you reach by ssh and that have Docker, with Ray's cluster launcher.
# Set the addresses, `ssh_user`, and `image` to your build of cluster/Dockerfile.
#
#   ray get-auth-token --generate > /dev/null
#   ray up cluster/launcher.yaml
#   ray exec cluster/launcher.yaml 'cd /project && emostudy run /source/studies/woa_vs_ga.yaml --address auto'
cluster_name: emostudy

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2, 192.0.2.3]
# Both equal the number of `worker_ips`.
min_workers: 2
max_workers: 2

auth:
  ssh_user: ubuntu
  # The head logs in to the workers with this key.
  ssh_private_key: ~/.ssh/emostudy

docker:
  image: emostudy
  container_name: emostudy
  # Results outlive the container in a volume on the head.
  head_run_options: ["--volume emostudy:/project"]
  run_options: ["--ulimit nofile=65536:65536"]

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token

# The image holds Ray's settings. `ray stop` acts inside the container only.
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --include-dashboard=false --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
