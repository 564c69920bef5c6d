FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /src/
COPY emitters /src/emitters
COPY airflow_plugins /src/airflow_plugins
RUN pip install --no-cache-dir "/src[serve,postgres]"

RUN useradd --create-home --uid 10001 lineferry
USER 10001
WORKDIR /home/lineferry
EXPOSE 5000
CMD ["lineferry", "serve", "--host", "0.0.0.0", "--port", "5000"]
