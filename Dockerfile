FROM python:3.15-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY src src
COPY services services
RUN python -m venv /opt/secondtake \
    && /opt/secondtake/bin/pip install --no-cache-dir --constraint requirements.lock '.[postgres,redis]'

FROM python:3.15-slim
COPY --from=build /opt/secondtake /opt/secondtake
RUN useradd --uid 10001 --create-home secondtake && install --directory --owner 10001 /spool
USER 10001
WORKDIR /home/secondtake
ENV PATH=/opt/secondtake/bin:$PATH PYTHONUNBUFFERED=1
ENTRYPOINT ["secondtake"]
CMD ["--help"]
